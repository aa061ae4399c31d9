// Keeps a process alive for a while after its JVM has gone, as any slow exit handler would.
#include <unistd.h>

#include <cstdio>

__attribute__((destructor)) static void linger() {
  std::puts("gone");
  std::fflush(stdout);
  sleep(1);
}

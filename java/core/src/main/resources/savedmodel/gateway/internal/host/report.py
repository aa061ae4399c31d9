"""PythonFinder.java runs this in each Python that it tries, which may be of any age."""

import sys

if sys.path[0] == "":  # the working folder, whose code is not ours to run
    del sys.path[0]
try:
    from gateway._java import environment
except ImportError as error:
    sys.exit("savedmodel-gateway is not installed in it (" + str(error) + ").")
# Another build is asked only for its name. The marker is needed since sitecustomize may print.
fields = environment.report() if environment.build() == sys.argv[1] else ""
sys.stdout.write("\0gateway\0" + environment.build() + "\n" + fields + "\n")

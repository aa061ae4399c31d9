/**
 * Stands in for JSpecify when pip builds the core jar, where no Maven repository can be assumed.
 * Class files refer to an annotation by name alone, so the jar is the same. This is not shipped.
 */
module org.jspecify {
  exports org.jspecify.annotations;
}

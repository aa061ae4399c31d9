package org.tensorflow.types.family;

/** Marks a tensor of numbers, as opposed to booleans or strings. */
public interface TNumber extends TType {}

package org.tensorflow.types.family;

/** Marks a tensor of floating-point numbers, of any width. */
public interface TFloating extends TNumber {}

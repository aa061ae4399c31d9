package org.tensorflow.types.family;

/** Marks a tensor of integers, signed or not. */
public interface TIntegral extends TNumber {}

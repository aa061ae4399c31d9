package org.tensorflow;

/** Exists so that compiled libraries which mention it link. The bridge never makes one. */
public interface OperationBuilder {}

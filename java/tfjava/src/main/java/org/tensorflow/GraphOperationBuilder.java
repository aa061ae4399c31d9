package org.tensorflow;

/** Exists so that compiled libraries which mention it link. It has no instance. */
public final class GraphOperationBuilder implements OperationBuilder {
  private GraphOperationBuilder() {}
}

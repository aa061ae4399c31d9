package savedmodel.gateway;

/**
 * Holds a complex number, as plain input and in {@link Tensor#toList}.
 *
 * @param real the real part
 * @param imaginary the imaginary part
 */
public record Complex(double real, double imaginary) {}

/**
 * Runs TensorFlow SavedModels on the TensorFlow of a Python environment. Start at {@link
 * savedmodel.gateway.SavedModelBundle}.
 *
 * <p>Only a model needs closing. Tensors and results are ordinary values on the Java heap. Nothing
 * is null unless it is marked {@code @Nullable}.
 */
@NullMarked
package savedmodel.gateway;

import org.jspecify.annotations.NullMarked;

package savedmodel.gateway.spark;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;

/**
 * Is the type of the rows that leave a {@link RowStep}: a struct that the optimizer cannot see
 * into. No user's schema has it.
 *
 * <p>With a plain struct, Spark's {@code ObjectSerializerPruning} would assume that the fields that
 * a query does not use had been left out of the row, and read the others from the wrong places.
 */
final class WholeRow extends UserDefinedType<InternalRow> {
  private static final long serialVersionUID = 1;

  private final StructType fields;

  WholeRow(StructType fields) {
    this.fields = fields;
  }

  @Override
  public DataType sqlType() {
    return fields;
  }

  @Override
  public Class<InternalRow> userClass() {
    return InternalRow.class;
  }

  @Override
  public Object serialize(InternalRow row) {
    return row;
  }

  @Override
  public InternalRow deserialize(Object row) {
    return (InternalRow) row;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof WholeRow row && fields.equals(row.fields);
  }

  @Override
  public int hashCode() {
    return fields.hashCode();
  }
}

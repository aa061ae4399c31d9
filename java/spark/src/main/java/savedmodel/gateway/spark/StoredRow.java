package savedmodel.gateway.spark;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.SQLUserDefinedType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;

/**
 * Carries a row as Spark stores it. It is public only for the code that Spark generates, and no
 * user's schema has it.
 *
 * @hidden
 */
@SQLUserDefinedType(udt = StoredRow.Type.class)
@SuppressWarnings("InvalidBlockTag") // Javadoc allows it on a class.
public final class StoredRow {
  final InternalRow row;

  StoredRow(InternalRow row) {
    this.row = row;
  }

  /** Is a struct that Spark neither converts nor prunes. */
  public static final class Type extends UserDefinedType<StoredRow> {
    private static final long serialVersionUID = 1;

    /** These are the row's columns. */
    private final StructType fields;

    /** Spark makes one in this way only to convert a row, which needs no fields. */
    public Type() {
      this(new StructType());
    }

    Type(StructType fields) {
      this.fields = fields;
    }

    @Override
    public DataType sqlType() {
      return fields;
    }

    @Override
    public Class<StoredRow> userClass() {
      return StoredRow.class;
    }

    @Override
    public Object serialize(StoredRow stored) {
      return stored.row;
    }

    /** Copies the row, since Spark writes the next one over it while it waits in a batch. */
    @Override
    public StoredRow deserialize(Object row) {
      return new StoredRow(((InternalRow) row).copy());
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Type type && fields.equals(type.fields);
    }

    @Override
    public int hashCode() {
      return fields.hashCode();
    }
  }
}

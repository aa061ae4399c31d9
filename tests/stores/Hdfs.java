import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs HDFS on loopback, with the name node on the two ports that are given. */
public final class Hdfs {
  private Hdfs() {}

  public static void main(String[] args) throws Exception {
    Configuration configuration = new Configuration();
    configuration.setBoolean("dfs.permissions.enabled", false);
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(configuration, new File("hdfs").getAbsoluteFile())
            .nameNodePort(Integer.parseInt(args[0]))
            .nameNodeHttpPort(Integer.parseInt(args[1]))
            .build();
    cluster.waitActive();
    new File("ready").createNewFile();
    Thread.currentThread().join();
  }
}

import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.temporal.internal.testservice.GRPCServerHelper;
import io.temporal.internal.testservice.TestServicesStarter;
import java.net.InetSocketAddress;

/** Runs Temporal's time-skipping server on loopback. Its own main class listens on every interface. */
public class LoopbackTestServer {
  public static void main(String[] args) throws Exception {
    // A test run that is killed never gets to stop us.
    ProcessHandle.current().parent().ifPresent(tests -> tests.onExit().thenRun(() -> System.exit(0)));

    boolean timeStartsLocked = true;
    long startAtTheRealTime = 0;
    var services = new TestServicesStarter(timeStartsLocked, startAtTheRealTime).getServices();
    var server = NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    GRPCServerHelper.registerServicesAndHealthChecks(services, server);
    server.build().start().awaitTermination();
  }
}

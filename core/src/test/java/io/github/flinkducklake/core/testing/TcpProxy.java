package io.github.flinkducklake.core.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A proxy in front of the tests' PostgreSQL that counts traffic and can drop the response to a
 * commit.
 */
public final class TcpProxy implements AutoCloseable {
    private final InetAddress loopback = InetAddress.getByName("127.0.0.1");
    private final ServerSocket listener = new ServerSocket(0, 50, loopback);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final AtomicBoolean dropsNextCommitResponse = new AtomicBoolean();
    private final AtomicInteger connectionCount = new AtomicInteger();
    private final AtomicInteger peakConnectionCount = new AtomicInteger();
    private final AtomicInteger droppedResponseCount = new AtomicInteger();

    private final AtomicInteger roundTripCount = new AtomicInteger();

    public TcpProxy() throws IOException {
        this(LakeFixture.POSTGRES_PORT);
    }

    public TcpProxy(int serverPort) throws IOException {
        threads.submit(() -> {
            while (true) {
                Socket client = listener.accept();
                threads.submit(() -> {
                    peakConnectionCount.accumulateAndGet(
                            connectionCount.incrementAndGet(), Math::max);
                    try (client) {
                        Socket server = new Socket(loopback, serverPort);
                        threads.submit(() -> relay(client, server, false));
                        return relay(server, client, true);
                    } finally {
                        connectionCount.decrementAndGet();
                    }
                });
            }
        });
    }

    public int getPort() {
        return listener.getLocalPort();
    }

    public void dropNextCommitResponse() {
        dropsNextCommitResponse.set(true);
    }

    public int getPeakConnectionCount() {
        return peakConnectionCount.get();
    }

    /**
     * Returns the number of client writes so far. A small request that awaits a response is one
     * write.
     */
    public int getRoundTripCount() {
        return roundTripCount.get();
    }

    public int getDroppedResponseCount() {
        return droppedResponseCount.get();
    }

    private Void relay(Socket from, Socket to, boolean isResponse) throws IOException {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[65_536];
            for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {
                if (isResponse
                        && new String(buffer, 0, length, ISO_8859_1).contains("COMMIT\0")
                        && dropsNextCommitResponse.compareAndSet(true, false)) {
                    droppedResponseCount.incrementAndGet();
                    break;
                }
                if (!isResponse) {
                    roundTripCount.incrementAndGet();
                }
                to.getOutputStream().write(buffer, 0, length);
            }
        }
        return null;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdownNow();
    }
}

package io.github.flinkducklake.core.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;

/** Allocates ports for test servers, below the ephemeral range and each only once. */
public final class Ports {
    private static final AtomicInteger NEXT =
            new AtomicInteger(new Random().nextInt(10_000, 32_000));

    private Ports() {}

    public static int findFreePort() {
        while (true) {
            try (ServerSocket socket =
                    new ServerSocket(NEXT.getAndIncrement(), 1, InetAddress.getLoopbackAddress())) {
                return socket.getLocalPort();
            } catch (BindException inUse) {
                continue;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}

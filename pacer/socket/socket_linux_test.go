package socket_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/egress-pacer/egress-pacer/pacer/socket"
)

// pair returns the two ends of a connection.
func pair(t *testing.T, address string) (near net.Conn, far *net.TCPConn) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if far, err = net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr)); err == nil {
		near, err = l.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return socket.Quick(near), far
}

func TestQuickWritesSurviveAFullBuffer(t *testing.T) {
	near, far := pair(t, "127.0.0.1:0")
	sent := make([]byte, 12<<20)
	_, _ = rand.Read(sent)
	go func() {
		defer near.Close()
		for rest := sent; len(rest) > 0; {
			size, err := near.Write(rest[:min(len(rest), 7001)])
			if rest = rest[size:]; err != nil {
				return
			}
		}
	}()
	time.Sleep(100 * time.Millisecond)
	if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes: %v", len(got), len(sent), err)
	}
}

func TestAJoinPassesSingleBytesAfterABulkTransfer(t *testing.T) {
	front, app := pair(t, "127.0.0.1:0")
	back, server := pair(t, "127.0.0.1:0")
	go socket.Join(front, back, nil)
	_ = app.SetDeadline(time.Now().Add(time.Minute))
	for _, size := range []int{8<<20 + 1, 1, 1, 300 << 10, 1, 1} {
		sent, got := make([]byte, size), make([]byte, size)
		_, _ = rand.Read(sent)
		time.AfterFunc(10*time.Millisecond, func() { _, _ = server.Write(sent) })
		if _, err := io.ReadFull(app, got); err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("%d bytes did not arrive whole: %v", size, err)
		}
	}
}

func TestQuickReadsFailAsOrdinaryOnesDo(t *testing.T) {
	for want, cause := range map[error]func(net.Conn, *net.TCPConn){
		io.EOF:                 func(_ net.Conn, far *net.TCPConn) { _ = far.Close() },
		syscall.ECONNRESET:     func(_ net.Conn, far *net.TCPConn) { _, _ = far.SetLinger(0), far.Close() },
		net.ErrClosed:          func(near net.Conn, _ *net.TCPConn) { _ = near.Close() },
		os.ErrDeadlineExceeded: func(near net.Conn, _ *net.TCPConn) { _ = near.SetReadDeadline(time.Now()) },
	} {
		near, far := pair(t, "127.0.0.1:0")
		go cause(near, far)
		_, err := near.Read(make([]byte, 1))
		if failed, ok := errors.AsType[*net.OpError](err); !errors.Is(err, want) || ok && failed.Op != "read" {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestCloseIsSeenBehindUnsentData(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		near, far := pair(t, address)
		// A write that has begun times out only once the buffers are full.
		for size := 0; size == 0; {
			_ = far.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
			size, _ = far.Write(make([]byte, 32<<20))
		}
		if socket.Abandoned(near) {
			t.Errorf("%s: a peer that only waits counts as gone", address)
		}
		if _ = far.Close(); socket.Closed(near) || !socket.Abandoned(near) {
			t.Errorf("%s: closed %v, abandoned %v", address, socket.Closed(near), socket.Abandoned(near))
		}
	}
}

package socket

import (
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"
)

// maxQuickWrite is the largest write that is sure to be brief.
const maxQuickWrite = 8 << 10

// Quick returns a TCP connection whose reads and small writes do not tell Go's scheduler that they
// enter the kernel. They never block there, yet on a busy core the scheduler takes a loopback write
// for a blocked one and hands the work to another thread, which costs more than the write.
func Quick(conn net.Conn) net.Conn { return quicken(conn, false) }

// Yielding is Quick, but lets other goroutines run before each read and small write. Connections to
// one peer then write back to back, so it is woken once for many, and fewer reads find nothing.
// Where each connection has a peer of its own, as in the leader, that would only add delay.
func Yielding(conn net.Conn) net.Conn { return quicken(conn, true) }

func quicken(conn net.Conn, yields bool) net.Conn {
	raw := rawConn(conn)
	if raw == nil {
		return conn
	}
	q := &quick{TCPConn: conn.(*net.TCPConn), in: direction{yields: yields}, out: direction{yields: yields}}
	q.in.prepare("read", syscall.SYS_READ, raw.Read)
	q.out.prepare("write", syscall.SYS_WRITE, raw.Write)
	return q
}

type quick struct {
	*net.TCPConn
	in, out direction
}

func (q *quick) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	size, err := q.in.transfer(p)
	if size == 0 && err == nil {
		return 0, io.EOF
	}
	return size, err
}

func (q *quick) Write(p []byte) (size int, err error) {
	if len(p) > 0 && len(p) <= maxQuickWrite {
		if size, err = q.out.transfer(p); size == len(p) || err != nil {
			return size, err
		}
	}
	rest, err := q.TCPConn.Write(p[size:])
	return size + rest, err
}

// direction makes one kind of system call, and allocates nothing for it.
type direction struct {
	name    string
	number  uintptr
	yields  bool
	poll    func(attempt func(fd uintptr) bool) error
	attempt func(fd uintptr) bool

	mu    sync.Mutex
	data  []byte
	size  uintptr
	errno syscall.Errno
}

func (d *direction) prepare(name string, number uintptr, poll func(func(uintptr) bool) error) {
	d.name, d.number, d.poll, d.attempt = name, number, poll, d.attemptLocked
}

func (d *direction) attemptLocked(fd uintptr) (done bool) {
	for d.errno = syscall.EINTR; d.errno == syscall.EINTR; {
		d.size, _, d.errno = syscall.RawSyscall(d.number, fd, uintptr(unsafe.Pointer(&d.data[0])), uintptr(len(d.data)))
	}
	return d.errno != syscall.EAGAIN
}

func (d *direction) transfer(p []byte) (int, error) {
	if d.yields {
		runtime.Gosched()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.data = p
	err := d.poll(d.attempt)
	d.data = nil
	if failed, ok := err.(*net.OpError); ok { //nolint:errorlint // It comes unwrapped.
		failed.Op = d.name
	}
	if err != nil {
		return 0, err
	}
	if d.errno != 0 {
		return 0, &net.OpError{Op: d.name, Net: "tcp", Err: os.NewSyscallError(d.name, d.errno)}
	}
	return int(d.size), nil
}

// bare returns the connection that Quick or Yielding was given.
func bare(conn io.Reader) io.Reader {
	if q, ok := conn.(*quick); ok {
		return q.TCPConn
	}
	return conn
}

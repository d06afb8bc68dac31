package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func readFailure(localPort int, cause error) error {
	failure := &net.OpError{Op: "read", Net: "tcp", Source: &net.TCPAddr{Port: localPort}, Addr: &net.TCPAddr{Port: 6379}, Err: cause}
	return fmt.Errorf("connect: %w", failure)
}

func TestStatusGivesThePresentCauseOfAFailure(t *testing.T) {
	var link Link
	problemAfter := func(err error) string {
		link.failedAt = link.failedAt.Add(-troubleAfter)
		link.noteOutcome(t.Context(), err, nil, false)
		return link.state.Problem
	}
	if problem := problemAfter(readFailure(1, syscall.ECONNRESET)); problem != "" {
		t.Errorf("a first failure shows at once: %s", problem)
	}
	for _, step := range []struct {
		name string
		err  error
		want string
	}{
		{"another port changes nothing", readFailure(2, syscall.ECONNRESET), ":1->:6379: connection reset"},
		{"a new cause shows", fmt.Errorf("connect: %w", errors.New("WRONGPASS invalid password")), "WRONGPASS"},
		{"a timeout shows", readFailure(3, os.ErrDeadlineExceeded), "i/o timeout"},
		{"a timeout elsewhere changes nothing", fmt.Errorf("read: %w", context.DeadlineExceeded), "i/o timeout"},
	} {
		if problem := problemAfter(step.err); !strings.Contains(problem, step.want) {
			t.Errorf("%s: got %q, want %q in it", step.name, problem, step.want)
		}
	}
	if problem := problemAfter(nil); problem != "" {
		t.Errorf("the problem outlasts a success: %s", problem)
	}
}

// Pacer is the sidecar, which paces calls to the APIs that policies name.
// It also runs alone as a forward proxy, on the output of `kubectl pacer render`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/egress-pacer/egress-pacer/pacer/sidecar"
	"github.com/egress-pacer/egress-pacer/pacer/timerslack"
	"github.com/egress-pacer/egress-pacer/pacer/version"
)

// leastMemoryLimit is less than any pacer runs in, so a lower figure was meant in another unit.
const leastMemoryLimit = 4 << 20

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	// net/http logs bytes of an API's answers there.
	log.SetOutput(io.Discard)
	command, args := serve, os.Args[1:]
	// The webhook puts these two in pods; they are of no use by hand.
	if len(args) > 0 && args[0] == "wait" {
		command, args = wait, args[1:]
	} else if len(args) > 0 && args[0] == "trust" {
		command, args = prepareTrust, args[1:]
	}
	if err := command(args); err != nil {
		fmt.Fprintln(os.Stderr, "pacer:", err)
		os.Exit(1)
	}
}

func serve(args []string) error {
	options, err := parseOptions(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	sidecar.TuneMemory(options)
	timerslack.Allow()
	if options.TrustDir != "" {
		if err := sidecar.Shield(); err != nil {
			return fmt.Errorf("shield the CA's key: %w", err)
		}
	}
	pacer, err := sidecar.Open(options)
	if err != nil {
		return err
	}
	return pacer.Run(ctx)
}

func parseOptions(args []string) (sidecar.Options, error) {
	o := sidecar.Options{Apps: map[string]string{}}
	o.Manager.CA = os.Getenv("PACER_MANAGER_CA")
	flags := flag.NewFlagSet("pacer", flag.ExitOnError)
	flags.StringVar(&o.ConfigFile, "config", "", "`file` of compiled policies, from 'kubectl pacer render'; read again when it changes")
	flags.StringVar(&o.Listen, "listen", "", "`address` of the proxy, such as 127.0.0.1:24781")
	flags.StringVar(&o.Admin, "admin", "", "`address` of /healthz, /readyz, /metrics and /usage")
	flags.StringVar(&o.StateDir, "state-dir", "", "`folder` that keeps the CA; callers must trust its ca.crt")
	flags.BoolVar(&o.LogCalls, "log-calls", false, "log one line for each paced call")
	flags.BoolVar(&o.Profile, "pprof", false, "serve /debug/pprof/ on the admin address")
	flags.Int64Var(&o.MemoryLimit, "memory-limit", 0, "`bytes` of memory to stay within (default 256 MiB)")
	flags.StringVar(&o.Manager.Address, "manager", "", "in a fleet: `host:port` of the manager's stream")
	flags.StringVar(&o.Manager.TokenFile, "token-file", "", "in a fleet: `file` with the pod's token for the manager")
	flags.StringVar(&o.LabelsFile, "labels-file", "", "in a fleet: `file` with the pod's labels, as key=\"value\" lines")
	flags.StringVar(&o.ToolsDir, "tools-dir", "", "in a pod: `folder` that receives this program and ca.crt")
	flags.StringVar(&o.TrustDir, "trust-dir", "", "in a pod: `folder` with each app's roots and proxy settings")
	flags.Func("app", "in a pod: `name=address` of the proxy for one container; repeatable", func(value string) error {
		name, address, _ := strings.Cut(value, "=")
		if name == "" || address == "" {
			return errors.New("want name=address")
		}
		o.Apps[name] = address
		return nil
	})
	addPodFlags(flags, &o.Pod)
	version.AddFlag(flags)
	_ = flags.Parse(args) // It exits on an error.

	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; see pacer --help", flags.Arg(0))
	case o.ConfigFile == "" || o.StateDir == "" || o.Listen == "" && o.TrustDir == "":
		return o, errors.New("--config, --listen and --state-dir are required; see pacer --help")
	case o.MemoryLimit != 0 && o.MemoryLimit < leastMemoryLimit:
		return o, fmt.Errorf("--memory-limit is in bytes, and %d is less than the pacer needs to start; 268435456 is 256 MiB", o.MemoryLimit)
	case o.Manager.Address != "" && (o.Manager.TokenFile == "" || o.LabelsFile == ""):
		return o, errors.New("--manager needs --token-file and --labels-file")
	case (len(o.Apps) > 0 || o.Pod.HostsDir != "") && o.TrustDir == "":
		return o, errors.New("--app and --hosts-dir need --trust-dir")
	}
	return o, nil
}

// addPodFlags adds the flags by which the webhook describes a pod.
func addPodFlags(flags *flag.FlagSet, pod *sidecar.Pod) {
	flags.Func("tunnel", "in a pod: `container=host` to tunnel from the first call; repeatable", collect(&pod.Tunnelled))
	flags.StringVar(&pod.HostsDir, "hosts-dir", "", "in a pod: `folder` that receives each container's hosts file")
	flags.BoolVar(&pod.InJob, "in-job", false, "in a pod: a Job runs it, so a bare host means port 80 too")
	flags.Func("container", "in a pod: `name` of an app container; repeatable", collect(&pod.Containers))
	flags.Func("own-hosts-file", "in a pod: `name` of a container that mounts its own hosts file; repeatable", collect(&pod.OwnHostsFile))
	flags.Func("first-host", "in a pod: `host` to capture until a config says otherwise; repeatable", collect(&pod.FirstHosts))
	flags.Func("app-port", "in a pod: `port` that an app declares; repeatable", func(value string) error {
		port, err := strconv.Atoi(value)
		pod.AppPorts = append(pod.AppPorts, port)
		return err
	})
}

// collect returns a flag's function that appends each value to a list.
func collect(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

// Command mixer is the soak's app. Until SIGTERM it sends a mix of methods, sizes, protocols and
// faults to the hosts it is given, never retries, and reports what it saw.
package main

import (
	"bytes"
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/egress-pacer/egress-pacer/test/soak/traffic"
)

const (
	// slack covers connecting, copying and a busy machine.
	slack = 5 * time.Second
	// This is no flag, because the webhook keeps the sidecar off any port that a pod's arguments name.
	metricsURL = "http://127.0.0.1:24780/metrics"
)

var (
	app       = flag.String("app", "", "the name that reports carry")
	workers   = flag.Int("workers", 1, "the number of calls to make at once")
	reportURL = flag.String("report", "", "the URL that takes reports")
	metrics   = flag.Bool("metrics", false, "include the sidecar's metrics in each report")
	pod       = os.Getenv("HOSTNAME")
	direct    = &http.Client{Transport: &http.Transport{}}
)

type mixer struct {
	clients []*http.Client

	mu     sync.Mutex
	report traffic.Report
}

func main() {
	flag.Parse()
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	m := &mixer{report: newReport(), clients: []*http.Client{
		{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}},
		{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: http1()}},
		{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: http1(), DisableKeepAlives: true}},
	}}
	var group sync.WaitGroup
	for range *workers {
		group.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(rand.N(100 * time.Millisecond)) {
				m.call()
			}
		})
	}
	for ctx.Err() == nil {
		time.Sleep(2 * time.Second)
		m.send()
	}
	group.Wait()
	m.send()
}

func newReport() traffic.Report {
	return traffic.Report{App: *app, Outcomes: map[traffic.Outcome]int{}, ShedByHost: map[string]int{}}
}

func http1() *http.Protocols {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &protocols
}

func pick[T any](choices ...T) T { return choices[rand.N(len(choices))] }

func pickSize() int {
	if rand.N(200) == 0 {
		return rand.N(3 << 20)
	}
	return rand.N(pick(1<<10, 1<<10, 8<<10, 128<<10))
}

func pickPath() string {
	if rand.N(3) != 0 {
		return traffic.PlainPath
	}
	return pick(traffic.SearchPath, traffic.BulkPath, pick(traffic.ChannelPaths...))
}

func pickFault() traffic.Fault {
	fault := pick(traffic.Faults...)
	// A throttle holds the whole fleet, so it is rarer still.
	if rand.N(16) != 0 || fault == traffic.Throttle && rand.N(8) != 0 {
		return traffic.None
	}
	return fault
}

// call makes one random call and records how it ended.
func (m *mixer) call() {
	fault, bound := pickFault(), traffic.MaxWait+slack
	if fault == traffic.Stall || fault == traffic.StallInBody {
		bound += traffic.StallTime
	}
	impatient := rand.N(50) == 0
	if impatient {
		bound = rand.N(300 * time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(context.Background(), bound)
	defer cancel()
	answer := traffic.Answer{Host: pick(flag.Args()...), Path: pickPath()}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		answer.Captured = info.Conn.RemoteAddr().(*net.TCPAddr).IP.IsLoopback()
	}})
	start := time.Now()
	outcome, err := m.exchange(ctx, "https://"+answer.Host+answer.Path, fault)
	answer.Took = time.Since(start)

	m.mu.Lock()
	defer m.mu.Unlock()
	late := err != nil && ctx.Err() != nil
	switch {
	case errors.Is(err, traffic.ErrCorrupt), late && !impatient:
		m.report.Violations = append(m.report.Violations, incident(err))
	case late:
		outcome = traffic.Abandoned
	case errors.Is(err, syscall.ECONNREFUSED):
		outcome = traffic.NoSidecar
	}
	if fault != traffic.None {
		return
	}
	m.report.Outcomes[outcome]++
	switch outcome {
	case traffic.Answered:
		m.report.Answers = append(m.report.Answers, answer)
	case traffic.Shed:
		m.report.ShedByHost[answer.Host]++
	case traffic.Failed:
		m.report.Failures = append(m.report.Failures, incident(err))
	case traffic.NoSidecar:
		m.report.NoSidecar = append(m.report.NoSidecar, incident(err))
	}
}

func incident(err error) traffic.Incident {
	return traffic.Incident{Pod: pod, At: time.Now(), Error: err.Error()}
}

func (m *mixer) exchange(ctx context.Context, target string, fault traffic.Fault) (traffic.Outcome, error) {
	id, method := cryptorand.Text(), pick(http.MethodGet, http.MethodGet, http.MethodPost, http.MethodPut)
	up, down := 0, pickSize()
	var body io.Reader
	if method != http.MethodGet {
		up = pickSize()
		// With its type hidden, the client cannot rewind the body and send it again itself.
		body = io.NopCloser(bytes.NewReader(traffic.Body("up"+id, up)))
	}
	url := fmt.Sprintf("%s?id=%s&pod=%s&fault=%s&up=%d&down=%d", target, id, pod, fault, up, down)
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		log.Fatal(err)
	}
	request.ContentLength = pick(int64(up), 0) // Zero with a body means chunked.
	response, err := pick(m.clients...).Do(request)
	if err != nil {
		return traffic.Failed, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		answer, err := io.ReadAll(response.Body)
		if err == nil && response.StatusCode == http.StatusTooManyRequests {
			return traffic.Shed, nil
		}
		return traffic.Failed, errors.Join(fmt.Errorf("%s %s: %s: %.300s", method, url, response.Status, answer), err)
	}
	if err := traffic.Check(response.Body, "down"+id, down); err != nil {
		return traffic.Failed, fmt.Errorf("%s %s over %s: %w", method, url, response.Proto, err)
	}
	return traffic.Answered, nil
}

// send posts the report and starts the next. Losing one would hide violations, so that is fatal.
func (m *mixer) send() {
	m.mu.Lock()
	report := m.report
	m.report = newReport()
	m.mu.Unlock()
	if *metrics {
		report.Metrics = string(mustRead(direct.Get(metricsURL)))
	}
	encoded, _ := json.Marshal(report) // It holds only strings and numbers.
	mustRead(direct.Post(*reportURL, "application/json", bytes.NewReader(encoded)))
}

func mustRead(response *http.Response, err error) []byte {
	if err != nil {
		log.Fatal(err)
	}
	body, err := io.ReadAll(response.Body)
	response.Body.Close()
	if err != nil {
		log.Fatal(err)
	}
	return body
}

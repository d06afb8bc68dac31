// Package traffic is what the soak's app and API agree on. A call's query says how the API should
// misbehave, and both bodies follow from the call's ID, so that each side can check every byte.
package traffic

import (
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"time"
)

const (
	// MaxWait is the policy's maxWait.
	MaxWait = 5 * time.Second
	// StallTime is how long a stall lasts.
	StallTime = 8 * time.Second
)

// The paths that apps call. All but PlainPath have a route in the policy.
const (
	PlainPath  = "/"
	SearchPath = "/search"
	BulkPath   = "/bulk"
)

// ChannelPaths share a route, whose limit each has to itself.
var ChannelPaths = []string{"/channels/1/messages", "/channels/2/messages", "/channels/3/messages"}

// Fault is a way for the API to misbehave.
type Fault string

// The faults. Throttle and Unavailable apply to a call's first arrival, the others to each.
const (
	None        Fault = "none"
	Stall       Fault = "stall"
	StallInBody Fault = "stall-in-body"
	Reset       Fault = "reset"
	ResetInBody Fault = "reset-in-body"
	Garbage     Fault = "garbage"
	BadChunk    Fault = "bad-chunk"
	BadHeaders  Fault = "bad-headers"
	Throttle    Fault = "throttle"
	Unavailable Fault = "unavailable"
)

// Faults lists all but None.
var Faults = []Fault{Stall, StallInBody, Reset, ResetInBody, Garbage, BadChunk, BadHeaders, Throttle, Unavailable}

// Report is what an app has seen since its last report.
type Report struct {
	App string
	// Outcomes counts the calls with no fault by how they ended.
	Outcomes map[Outcome]int
	// ShedByHost counts those that were Shed.
	ShedByHost map[string]int
	// Violations are broken promises.
	Violations []Incident
	// Answers, Failures and NoSidecar are the calls that Outcomes counts as Answered, Failed and NoSidecar.
	Answers             []Answer
	Failures, NoSidecar []Incident
	// Metrics is the page of the pod's sidecar, if the app was told to read it.
	Metrics string
}

// Answer is a call that went well.
type Answer struct {
	Host, Path string
	// Captured is set if the call's connection led to the sidecar.
	Captured bool
	Took     time.Duration
}

// Incident is a call that went wrong.
type Incident struct {
	Pod   string
	At    time.Time
	Error string
}

func (i Incident) String() string { return i.At.Format(time.StampMilli) + " " + i.Pod + ": " + i.Error }

// Outcome is how a call ended.
type Outcome string

// The outcomes.
const (
	Answered  Outcome = "answered"
	Shed      Outcome = "shed"
	Abandoned Outcome = "abandoned"
	// NoSidecar is a call whose connection was refused, as it is while the pod's sidecar is dead.
	NoSidecar Outcome = "no sidecar"
	Failed    Outcome = "failed"
)

// ErrCorrupt says that a body has a wrong byte, or ended cleanly at a wrong length.
var ErrCorrupt = errors.New("corrupt body")

// Body returns the bytes that belong to a seed.
func Body(seed string, size int) []byte {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(body) // It always fills the slice.
	return body
}

// Check reads a body that should equal Body(seed, size). One that breaks off after right bytes
// gives the reader's error.
func Check(body io.Reader, seed string, size int) error {
	got, err := io.ReadAll(body)
	if len(got) > size || string(got) != string(Body(seed, size)[:len(got)]) || err == nil && len(got) < size {
		return ErrCorrupt
	}
	return err
}

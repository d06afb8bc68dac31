// Package docs tests the manual: its links resolve, a real API server accepts its policies, and
// each guide's policy does what the guide says.
package docs

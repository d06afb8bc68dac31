package quota

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	bytesPerToken = 4
	// A larger stated output or number of choices than these is taken for a mistake.
	maxOutput  = 10_000_000
	maxChoices = 128
	// fileTokens is charged for an inline image or file, whose size says little of its cost.
	fileTokens = 1000
	// A body that is not read ahead may be mostly files, so its size counts only up to
	// maxUnseenTokens. One of no stated size is charged unsizedTokens.
	maxUnseenTokens = 16_000
	unsizedTokens   = 256
)

// estimate returns a call's cost in tokens and the model that it names, if any.
func estimate(call *Outgoing) (cost permit.Cost, model string) {
	if call.Size == 0 || isMedia(call.Header) {
		return permit.Cost{}, ""
	}
	stated := statement{model: modelInPath(call.Path), choices: 1}
	switch {
	case call.Size < 0:
		cost.InputTokens = unsizedTokens
	case call.Body == nil:
		cost.InputTokens = min(call.Size/bytesPerToken, maxUnseenTokens)
	default:
		cost.InputTokens = inputTokens(call.Body)
		stated.readBody(call.Body)
	}
	cost.OutputTokens = stated.output * stated.choices
	cost.Tokens = cost.InputTokens + cost.OutputTokens
	return cost, stated.model
}

func isMedia(header http.Header) bool {
	kind, subtype, _ := strings.Cut(header.Get("Content-Type"), "/")
	return kind == "multipart" || kind == "image" || kind == "audio" || kind == "video" || subtype == "octet-stream"
}

// modelInPath finds the model where Gemini, Azure OpenAI and Bedrock name it.
func modelInPath(path string) string {
	for _, label := range [...]string{"/models/", "/deployments/", "/model/"} {
		if _, rest, found := strings.Cut(path, label); found {
			return rest[:max(0, strings.IndexAny(rest, "/:"))]
		}
	}
	return ""
}

// statement is what a JSON body says about its own cost.
type statement struct {
	model           string
	output, choices int64
}

func (s *statement) readBody(body []byte) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if bytes.HasPrefix(body, []byte("{")) {
		gjson.ParseBytes(body).ForEach(s.read)
	}
}

func (s *statement) read(name, value gjson.Result) bool {
	switch name.Str {
	case "generationConfig", "generation_config", "inferenceConfig":
		value.ForEach(s.readFigure)
	case "model":
		if s.model == "" {
			s.model = value.Str
		}
	}
	return s.readFigure(name, value)
}

func (s *statement) readFigure(name, value gjson.Result) bool {
	switch name.Str {
	case "max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens", "max_new_tokens":
		s.output = max(s.output, figure(value, maxOutput))
	case "n", "best_of", "candidateCount", "candidate_count":
		s.choices = max(s.choices, figure(value, maxChoices))
	}
	return true
}

// figure returns a JSON number from 1 to most, or zero for anything else.
func figure(value gjson.Result, most float64) int64 {
	if value.Type == gjson.Number && value.Num >= 1 && value.Num <= most {
		return int64(value.Num)
	}
	return 0
}

// inputTokens estimates a body's text by its size, and its base64 files by their number.
func inputTokens(body []byte) int64 {
	const fileSize = fileTokens * bytesPerToken
	size := len(body)
	for len(body) > fileSize {
		_, rest, found := bytes.Cut(body, []byte(`"data`))
		if !found {
			break
		}
		// A file is the value of "data", or a data: URL.
		body = bytes.TrimLeft(rest, `": `)
		end := bytes.IndexAny(body, `" `)
		isFile := len(body) < len(rest)
		if isFile && end > fileSize {
			size -= end - fileSize
			body = body[end:]
		}
	}
	return int64(size+bytesPerToken-1) / bytesPerToken
}

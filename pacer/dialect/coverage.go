package dialect

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/egress-pacer/egress-pacer/pacer/dialect/internal/body"
	"github.com/egress-pacer/egress-pacer/pacer/permit"
)

const (
	maxBucketLength = 64
	discordBucket   = "X-Ratelimit-Bucket"
	gitHubResource  = "X-Ratelimit-Resource"
	riotLimitType   = "X-Rate-Limit-Type"
)

// bucketHeaders name the quota that an answer's budget describes.
var bucketHeaders = [...]string{gitHubResource, discordBucket, "Ratelimit-Name", "X-Ratelimit-Name"}

// coverageRules are the refusals that state which calls they concern. The first match wins.
var coverageRules = []rule{
	{when{header: "X-Ratelimit-Global", equals: list{"true"}}, meaning{covers: permit.CoversCredential}},
	{when{header: "X-Ratelimit-Scope", equals: list{"global"}}, meaning{covers: permit.CoversCredential}},
	{when{json: list{"global"}, equals: list{"true"}}, meaning{covers: permit.CoversCredential}},
	{when{header: riotLimitType, equals: list{"application", "user"}}, meaning{covers: permit.CoversCredential}},
	{when{header: riotLimitType, equals: list{"method", "service"}}, meaning{covers: permit.CoversRoute}},
	{when{header: stripeReason, contains: list{"global-"}}, meaning{covers: permit.CoversCredential}},
	{when{header: stripeReason, contains: list{"endpoint-"}}, meaning{covers: permit.CoversRoute}},
	{when{header: "Ratelimit-Reason", equals: list{"jira-burst-based"}}, meaning{covers: permit.CoversRoute}},
	{when{header: "Ratelimit-Reason", contains: list{"jira-quota-"}}, meaning{covers: permit.CoversCredential}},
	{when{anyStatus: true, header: "X-Slack-Req-Id"}, meaning{covers: permit.CoversRoute}},
	{when{anyStatus: true, codes: list{body.ModelQuota}}, meaning{covers: permit.CoversModel}},
	{when{anyStatus: true, says: allOf{{" for model ", " this model ", " per model ", " base model "}}}, meaning{covers: permit.CoversModel}},
}

// modelLimitHeaders come from OpenAI, Anthropic and Groq, whose limits are all for one model.
var modelLimitHeaders = [...]string{"Openai-Version", "Anthropic-Ratelimit-Requests-Limit", "X-Groq-Region"}

// coverage says which calls an answer's wait and budget concern, if the API states that.
func (e *evidence) coverage(m meaning, bucket string) permit.Coverage {
	refused := m.verdict == permit.Throttled || m.verdict == permit.Exhausted
	switch {
	case m.local, m.verdict == permit.Unavailable, !refused && len(e.quotas) == 0:
		return ""
	case m.covers == permit.CoversCredential && bucket != "" && e.anySpent():
		// The wait is then the bucket's reset, which other buckets need not sit out.
		return permit.CoversBucket
	case m.covers != "":
		return m.covers
	}
	if refused {
		if stated, found := firstMatch(coverageRules, e); found {
			return stated.covers
		}
	}
	// A bucket with room left is not what refused the call.
	if bucket != "" && (!refused || m.untilReset || e.anySpent() || e.failure.Quotas != nil) {
		return permit.CoversBucket
	}
	if (m.verdict != permit.Exhausted || e.anySpent()) && e.limitsEachModel() {
		return permit.CoversModel
	}
	return ""
}

func (e *evidence) limitsEachModel() bool {
	isBedrock := strings.HasPrefix(e.Path, "/model/") && e.header("X-Amzn-Errortype") != ""
	return isBedrock ||
		slices.ContainsFunc(e.quotas, func(q Quota) bool { return q.Unit.CountsTokens() }) ||
		slices.ContainsFunc(modelLimitHeaders[:], func(name string) bool { return e.header(name) != "" })
}

// bucket gives the API's name for the quota that an answer describes, or nothing.
func (e *evidence) bucket() string {
	for _, header := range bucketHeaders {
		name := e.header(header)
		if name == "" || len(name) > maxBucketLength {
			continue
		}
		if header == discordBucket {
			return name + discordResource(e.Path)
		}
		return name
	}
	if e.failure.Quotas != nil {
		return "graphql"
	}
	return ""
}

// discordResource tells apart the channels, guilds and webhooks that share a bucket's name, as each
// has the bucket to itself. It gives a digest, because probe prints a bucket's name, and never a path.
func discordResource(path string) string {
	const digestBytes = 6
	previous := ""
	for segment := range strings.SplitSeq(path, "/") {
		if previous == "channels" || previous == "guilds" || previous == "webhooks" {
			digest := sha256.Sum256([]byte(previous + "/" + segment))
			return "/" + hex.EncodeToString(digest[:digestBytes])
		}
		previous = segment
	}
	return ""
}

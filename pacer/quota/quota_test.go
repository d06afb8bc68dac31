package quota_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/egress-pacer/egress-pacer/pacer/permit"

	"github.com/egress-pacer/egress-pacer/pacer/config"
	"github.com/egress-pacer/egress-pacer/pacer/quota"
)

var (
	meter = quota.NewMeter("key")
	auto  = config.Partition{By: config.ByAuto}
)

// call makes a call from a method, a target and any header lines.
func call(text string) *quota.Outgoing {
	c := &quota.Outgoing{Host: "api.test", Port: 443, Header: http.Header{}}
	line, fields, _ := strings.Cut(text, "\n")
	c.Method, c.Path, _ = strings.Cut(line, " ")
	c.Path, c.Query, _ = strings.Cut(c.Path, "?")
	for field := range strings.SplitSeq(fields, "\n") {
		if name, value, found := strings.Cut(field, ": "); found {
			c.Header.Set(name, value)
		}
	}
	return c
}

func key(partition config.Partition, text string) permit.Key {
	key, _ := measure(meter, partition, call(text))
	return key
}

func post(path, body string) (permit.Key, int64) {
	c := call("POST " + path)
	c.Body, c.Size = []byte(body), int64(len(body))
	return measure(meter, auto, c)
}

// wantGroups fails unless name gives all of a group one value, and each group another.
func wantGroups(t *testing.T, name func(string) string, groups [][]string) {
	t.Helper()
	owners := map[string]int{}
	for i, group := range groups {
		for _, member := range group {
			if owner, taken := owners[name(member)]; taken && owner != i || name(member) != name(group[0]) {
				t.Errorf("%q is not named with its group alone", member)
			}
			owners[name(member)] = i
		}
	}
}

func jwt(claims string) string {
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return "GET /\nAuthorization: Bearer " + part(`{"alg":"ES256"}`) + "." + part(claims) + "." + part("signed "+claims)
}

func TestAccountFollowsTheCredentialAndNeverASignature(t *testing.T) {
	const sigV4 = "GET /\nAuthorization: AWS4-HMAC-SHA256 Credential=%s/%d/eu-west-1/sts/aws4_request, SignedHeaders=host, Signature=%[2]d"
	wantGroups(t, func(text string) string { return key(auto, text).Account }, [][]string{
		{"GET /", "GET /\nAuthorization: OAuth oauth_signature=1", "GET /\nAuthorization: Digest response=2", "GET /\nCookie: a",
			"GET /\nX-Csrf-Token: a", "GET /\nX-Next-Page-Token: a", "GET /\nX-Session-Token: a", "GET /?page_token=a&monkey=b", "GET /bottle:1/x",
			"GET /\nAuthorization: SharedKey account:3", "GET /\nAuthorization: type%3dmaster%26sig%3d4", "GET /\nAuthorization: Negotiate YII5"},
		{"GET /\nAuthorization: Bearer a", "PUT /x\nAuthorization: bearer a", "GET /\nAuthorization: token a", "GET /\nx-api-key: a",
			"GET /\nX-Postmark-Server-Token: a", "GET /?q=1&API_KEY=a", "GET /?key=object&access_token=a", "GET /?key=b\nAuthorization: Bearer a"},
		{"POST /bot12:a/sendMessage", "GET /bot12:a/getMe"},
		{"POST /bot12:b/sendMessage"},
		{`GET /` + "\n" + `Authorization: OAuth oauth_nonce="1", oauth_token="t"`, `GET /` + "\n" + `Authorization: OAuth oauth_token="t", oauth_nonce="2"`},
		{jwt(`{"iss":"a","aud":"x","iat":1,"jti":"p"}`), jwt(`{"exp":9, "nbf":2, "nonce":"q", "aud":"x", "iss":"a"}`)},
		{jwt(`{"iss":"b","aud":"x","iat":1,"jti":"p"}`)},
		{jwt(`not JSON`)},
		{"GET /\nAuthorization: Bearer b"},
		{"GET /\nAuthorization: lin_api_1", "GET /\nAuthorization: OAuth lin_api_1", "GET /\nAuthorization: Zoho-oauthtoken lin_api_1"},
		{"GET /\nAuthorization: YTpj+/==", "GET /\nAuthorization: Klaviyo-API-Key YTpj+/==", "GET /\nAuthorization: GenieKey YTpj+/=="},
		{"GET /\nAuthorization: DeepL-Auth-Key c:fx"},
		{"GET /\nAuthorization: 5f1\nX-Api-Key: d", "GET /\nAuthorization: 9e2\nX-Api-Key: d"},
		{"GET /\nAuthorization: Basic YTpi"},
		{fmt.Sprintf(sigV4, "AKID1", 1), fmt.Sprintf(sigV4, "AKID1", 2), "GET /?X-Amz-Credential=AKID1%2F3&X-Amz-Signature=3"},
		{fmt.Sprintf(sigV4, "AKID2", 1)},
	})
}

func TestRouteKeepsResourcesApartAndIdsTogether(t *testing.T) {
	wantGroups(t, func(text string) string { return key(auto, text).Route }, [][]string{
		{"GET /repos/a/b/issues/1", "GET /repos/a/b/issues/22/", "GET /repos/a/b/issues/9b2f0c1e-77aa-4c1d-8e5f-0a1b2c3d4e5f"},
		{"GET /repos/a/b/pulls/1"},
		{"GET /v1/customers/cus_Nf4rFeUfNVqH", "GET /v1/customers/a@example.com"},
		{"GET /v2/customers/7"},
		{"POST /models/gemini-2.5-pro:countTokens", "POST /models/gemini-2.0-flash:countTokens"},
		{"POST /models/gemini-2.5-pro:generateContent"},
		{"POST /\nX-Amz-Target: DynamoDB_20120810.Query"},
		{"POST /\nX-Amz-Target: DynamoDB_20120810.PutItem"},
		{"POST /api/chat.postMessage"},
		{"POST /api/conversations.history"},
		{"GET /search/issues?q=a"},
		{"POST /repos/a/b/issues"},
		{"GET /api/v10/channels/1/messages/2", "GET /api/v10/channels/1/messages/333"},
		{"GET /api/v10/channels/22/messages/2"},
		{"GET /api/v10/channels/1/pins"},
		{"POST /bot123456:s3cret/sendMessage", "POST /bot234567:0ther/sendMessage"},
	})
}

func TestPartitions(t *testing.T) {
	const text = "GET /\nX-Tenant: a"
	byHeader := config.Partition{By: config.ByHeader, Header: "x-tenant"}
	if got := key(config.Partition{By: config.ByNone}, "GET /\nX-Api-Key: a"); got.Account != "" || got.Partition != "" {
		t.Errorf("None gave %+v", got)
	}
	if got := key(config.Partition{By: config.ByHost}, text); got.Account != "api.test" || got.Partition != "api.test" {
		t.Errorf("Host gave %+v", got)
	}
	wantGroups(t, func(text string) string { return key(byHeader, text).Partition },
		[][]string{{text, "PUT /b\nX-Tenant: a"}, {"GET /\nX-Tenant: b"}, {"GET /"}})
}

func TestKeysMatchAcrossPodsAndHideWhatTheyStandFor(t *testing.T) {
	c := call("POST /secret?secret\nAuthorization: Bearer secret")
	c.Body, c.Size = []byte(`{"model":"secret"}`), 18
	own, _ := measure(meter, auto, c)
	same, _ := measure(quota.NewMeter("key"), auto, c)
	other, _ := measure(quota.NewMeter("other"), auto, c)
	if own != same || own.Account == other.Account || own.Model == other.Model || strings.Contains(fmt.Sprint(own), "secret") {
		t.Errorf("got %+v, %+v with the same key and %+v with another", own, same, other)
	}
}

func TestStatedOutputIsCharged(t *testing.T) {
	for body, want := range map[string]int64{
		`{"max_tokens":500}`:                                              500,
		"\ufeff {\r\n\"max_tokens\": 5e2}":                                500,
		`{"max_completion_tokens":500,"n":3}`:                             1500,
		`{"max_output_tokens":500,"n":999999}`:                            500,
		`{"generationConfig":{"maxOutputTokens":500,"candidateCount":2}}`: 1000,
		`{"messages":[{"max_tokens":500}]}`:                               0,
		`{"max_tokens":"500"}`:                                            0,
		`{"max_tokens":null}`:                                             0,
		`{"max_tokens":-5}`:                                               0,
		`{"max_tokens":2147483647}`:                                       0,
		`{"max_tokens":1e999}`:                                            0,
		`max_tokens=500`:                                                  0,
		strings.Repeat(`{"generationConfig":`, 50_000):                    0,
	} {
		if _, got := post("/", body); got != want+int64(len(body)+3)/4 {
			t.Errorf("%.60s costs %d, want %d and its size", body, got, want)
		}
	}
}

func TestFilesAreNotChargedByTheirSize(t *testing.T) {
	file := strings.Repeat("QUJD", 100_000)
	for _, body := range []string{`{"url":"data:image/png;base64,` + file + `"}`, `{"data": "` + file + `"}`} {
		if _, got := post("/", body); got > 1100 {
			t.Errorf("%.30s costs %d", body, got)
		}
	}
	if _, got := post("/", `{"content":"`+file+`"}`); got < 100_000 {
		t.Errorf("text costs only %d", got)
	}
	upload := call("POST /files\nContent-Type: multipart/form-data; boundary=a")
	upload.Size = 1 << 30
	if _, got := measure(meter, auto, upload); got != 0 {
		t.Errorf("an upload costs %d", got)
	}
}

func TestModelComesFromBodyOrPath(t *testing.T) {
	wantGroups(t, func(text string) string {
		key, _ := post(strings.Fields(text)[0], strings.Fields(text)[1])
		return key.Model
	}, [][]string{
		{`/v1/chat {"model":"a"}`, `/v1beta/models/a:generateContent {}`, `/openai/deployments/a/chat {"model":"b"}`},
		{`/v1/chat {"model":"b"}`},
		{`/v1/chat {}`, `/v1/chat {"model":7}`},
	})
}

func FuzzMeasure(f *testing.F) {
	f.Add("POST /v1/models/a:b?X-Amz-Credential=a%2F\nAuthorization: AWS4-X Credential=a/b", []byte(`{"model":"m","max_tokens":10,"n":2}`))
	f.Add("POST /\nAuthorization: Bearer a", []byte(`{"generationConfig":{"maxOutputTokens":1e7},"data":"`+strings.Repeat("A", 4100)))
	f.Fuzz(func(t *testing.T, text string, body []byte) {
		c := call(text)
		c.Body, c.Size = body, int64(len(body))
		key, tokens := measure(meter, auto, c)
		if tokens < 0 || tokens > c.Size+128e7 || len(key.Account+key.Model+key.Route) > 64 {
			t.Fatalf("got %d tokens and %+v", tokens, key)
		}
	})
}

func BenchmarkMeasure(b *testing.B) {
	c := call("POST /v1/chat/completions\nAuthorization: Bearer " + strings.Repeat("k", 50))
	c.Body = []byte(`{"model":"m","messages":[{"content":"` + strings.Repeat("word ", 800) + `"}],"max_tokens":100}`)
	c.Size = int64(len(c.Body))
	for b.Loop() {
		measure(meter, auto, c)
	}
}

func measure(m *quota.Meter, partition config.Partition, call *quota.Outgoing) (permit.Key, int64) {
	measured := m.Measure(&config.Target{Policy: &config.Policy{}, Destination: &config.Destination{Partition: partition}}, call)
	return measured.Key, measured.Tokens
}

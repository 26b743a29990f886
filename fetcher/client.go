package fetcher

import (
	"context"
	"errors"
	"time"

	"crawld/fetcher/weburl"
)

// Config sets up a Client.
type Config struct {
	BaseURL, AutoPath, APIKey, UserAgent string
	AllowPrivate                         bool
	MaxBody                              int64
	Timeout                              time.Duration
	Proxy                                string
	Concurrency                          int
}

// Spec is a job's columns.
type Spec struct {
	URL                      string
	Endpoint                 Endpoint
	Fallback                 []Endpoint
	Method, Headers, Options string
	Body                     []byte
}

// Condition holds an earlier answer's validators.
type Condition struct{ ETag, LastModified string }

// Request is one call to make.
type Request struct {
	URL       string
	Endpoint  Endpoint
	Method    string
	Session   *Session
	Condition Condition
	Binary    bool
	MaxBody   int64
	Truncate  bool
	BeforeHop func(ctx context.Context, next weburl.URL) error
}

// Client makes calls.
type Client struct{}

// Session is what jobs with one session name share.
type Session struct{}

var errNotBuilt = errors.New("fetcher: not implemented yet")

func (Config) Validate() error    { return errNotBuilt }
func New(Config) (*Client, error) { return nil, errNotBuilt }
func (*Client) SetKey(string)     {}
func (*Client) Close()            {}
func (*Client) Fetch(context.Context, *Request) Result {
	return Result{Outcome: ClientError, Error: errNotBuilt.Error()}
}
func NewRequest(s Spec) (*Request, error) {
	return &Request{URL: s.URL, Endpoint: s.Endpoint, Method: "GET"}, nil
}
func (r *Request) Repeatable() bool      { return r.Method == "GET" }
func (*Request) Deadline() time.Duration { return time.Minute }
func (*Request) Features() []string      { return nil }
func (*Request) Supports(Endpoint) bool  { return true }
func (r *Request) ForRobots(url string) *Request {
	return &Request{URL: url, Endpoint: r.Endpoint, Method: "GET"}
}
func LoadSession([]byte) (*Session, error)          { return &Session{}, nil }
func (*Session) Save() (saved []byte, changed bool) { return nil, false }

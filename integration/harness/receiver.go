package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"distributor/internal/mailsink"
)

// A Request is one webhook as it arrived.
type Request struct {
	At     time.Time
	Path   string
	Header http.Header
	Body   string
	// From is the sender's address, which tells connections apart.
	From string
	// ID is the message id, and N the body's JSON field N, if it has one.
	ID string
	N  int
	// Try counts the requests with this ID, from 1.
	Try int
	// Status is the answer, or 0 while there is none.
	Status int
}

// An Answer returns the status for a request, and may set headers. To hang, it
// waits for ctx, which ends when the sender hangs up or the test does.
type Answer func(ctx context.Context, r Request, header http.Header) int

// A Receiver is an HTTP server that keeps what it gets.
type Receiver struct {
	// URL is its origin.
	URL string

	t        testing.TB
	mu       sync.Mutex
	requests []Request
	tries    map[string]int
	inFlight int
	peak     int
}

// NewReceiver starts a receiver. With a nil answer it accepts everything.
func NewReceiver(t testing.TB, answer Answer) *Receiver {
	r := &Receiver{t: t, tries: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, incoming *http.Request) {
		body, err := io.ReadAll(incoming.Body)
		if err != nil {
			return
		}
		request, index := r.arrive(incoming, body)
		status := http.StatusOK
		if answer != nil {
			ctx, cancel := context.WithCancel(incoming.Context())
			defer cancel()
			defer context.AfterFunc(t.Context(), cancel)()
			status = answer(ctx, request, w.Header())
		}
		r.mu.Lock()
		r.requests[index].Status = status
		r.inFlight--
		r.mu.Unlock()
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) arrive(incoming *http.Request, body []byte) (Request, int) {
	var fields struct{ N int }
	_ = json.Unmarshal(body, &fields) // Other bodies have no N.
	request := Request{
		At: time.Now(), Path: incoming.URL.RequestURI(), Header: incoming.Header, Body: string(body), From: incoming.RemoteAddr,
		ID: incoming.Header.Get("webhook-id"), N: fields.N,
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tries[request.ID]++
	request.Try = r.tries[request.ID]
	r.requests = append(r.requests, request)
	r.inFlight++
	r.peak = max(r.peak, r.inFlight)
	return request, len(r.requests) - 1
}

// Requests returns all that have arrived, in order.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Count returns how many requests have arrived.
func (r *Receiver) Count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.requests)
}

// Peak returns the most requests that were ever open at once.
func (r *Receiver) Peak() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peak
}

// Ns returns the field N of each request, in order.
func (r *Receiver) Ns() []int {
	var ns []int
	for _, request := range r.Requests() {
		ns = append(ns, request.N)
	}
	return ns
}

// Await waits until count requests have arrived, and returns all that have.
func (r *Receiver) Await(count int) []Request {
	r.t.Helper()
	Eventually(r.t, fmt.Sprint(count, " webhooks"), func() bool { return r.Count() >= count })
	return r.Requests()
}

// Always answers every request with one status.
func Always(status int) Answer {
	return func(context.Context, Request, http.Header) int { return status }
}

// Slow accepts every request after a delay.
func Slow(delay time.Duration) Answer {
	return func(ctx context.Context, _ Request, _ http.Header) int {
		select {
		case <-ctx.Done():
			return http.StatusInternalServerError
		case <-time.After(delay):
			return http.StatusOK
		}
	}
}

// NewRelay starts an SMTP server that lasts until the test ends.
func NewRelay(t testing.TB, options mailsink.Options) *mailsink.Sink {
	t.Helper()
	sink, err := mailsink.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sink.Close)
	return sink
}

package publish

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func unobserved(time.Duration, int) {}

func post(ctx context.Context, p *Publisher, body string) ([]int64, error) {
	request, err := p.Read(ctx, "shop", "order", []byte(body))
	if err != nil {
		return nil, err
	}
	return p.Store(ctx, request)
}

func TestIdsFollowTheInputAndKeysKeepTheirs(t *testing.T) {
	db, _ := shop(t)
	p := NewPublisher(db, unobserved)
	for _, test := range []struct {
		body string
		want []int64
	}{
		{`{}`, []int64{1}},
		{`[]`, []int64{}},
		{`[{"IdempotencyKey": "a"}, {"IdempotencyKey": ""}, {"User": ""}]`, []int64{2, 3, 4}},
		{`{"IdempotencyKey": "z"} {"OrderId": 1} {"IdempotencyKey": "a"} {"IdempotencyKey": "z", "OrderId": 9} {"OrderId": 2}`, []int64{5, 6, 2, 5, 9}},
	} {
		if ids, err := post(t.Context(), p, test.body); err != nil || !slices.Equal(ids, test.want) {
			t.Errorf("%s: got %v, %v", test.body, ids, err)
		}
	}
	if got := drain(t, db, `notificationid, idempotencykey, orderid, "user"`); got != "1\n2|a\n3\n4|\n5|z\n6|1\n9|2" {
		t.Errorf("stored %q", got)
	}
}

func TestRacingKeysAgreeOnTheirIds(t *testing.T) {
	db, _ := shop(t)
	nodes := []*Publisher{NewPublisher(db, unobserved), NewPublisher(db, unobserved)}
	var seen sync.Map
	var racers sync.WaitGroup
	for i := range 24 {
		racers.Go(func() {
			keys := rand.New(rand.NewPCG(1, uint64(i))).Perm(300)[:[]int{1, 20, 300}[i%3]]
			var body strings.Builder
			for _, key := range keys {
				fmt.Fprintf(&body, `{"IdempotencyKey": "k%d"}`, key)
			}
			ids, err := post(t.Context(), nodes[i%2], body.String())
			if err != nil {
				t.Error(err)
			}
			for j, id := range ids {
				if other, _ := seen.LoadOrStore(keys[j], id); other != id {
					t.Errorf("key %d has the ids %d and %d", keys[j], id, other)
				}
			}
		})
	}
	racers.Wait()
	if got := strings.Count(drain(t, db, "idempotencykey"), "k"); got != 300 {
		t.Errorf("stored %d", got)
	}
}

func TestSmallRequestsShareCommitsAndFailAlone(t *testing.T) {
	db, _ := shop(t)
	execute(t, db, `CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.05); RETURN NULL; END';
		CREATE TRIGGER slow AFTER INSERT ON shop."order" EXECUTE FUNCTION slow()`)
	var commits atomic.Int64
	p := NewPublisher(db, func(time.Duration, int) { commits.Add(1) })
	for _, bad := range []int{-1, 30} {
		var requests sync.WaitGroup
		want := make([]string, 60)
		for i := range want {
			requests.Go(func() {
				code := map[bool]string{true: "too long", false: "ok"}[i == bad]
				ids, err := post(t.Context(), p, fmt.Sprintf(`[{"User": "first"}, {"OrderId": %d, "Code": %q}]`, i, code))
				if fault, _ := errors.AsType[*InputError](err); i == bad && (fault == nil || fault.Record != 2 || fault.Column != "Code") || i != bad && err != nil {
					t.Errorf("request %d: %v", i, err)
				} else if err == nil {
					want[i] = fmt.Sprintf("%d|first\n%d|%d", ids[0], ids[1], i)
				}
			})
		}
		requests.Wait()
		stored := strings.Split(drain(t, db, `notificationid, "user", orderid`), "\n")
		if told := strings.Fields(strings.Join(want, " ")); !slices.Equal(slices.Sorted(slices.Values(stored)), slices.Sorted(slices.Values(told))) {
			t.Errorf("stored %q, but told %q", stored, told)
		}
		if bad < 0 && commits.Load() > 30 {
			t.Errorf("60 requests took %d commits", commits.Load())
		}
	}
}

func TestARequestThatWaitsForAKeyHoldsUpNoOther(t *testing.T) {
	db, _ := shop(t)
	p := NewPublisher(db, unobserved)
	open, err := db.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = open.Rollback(t.Context()) }()
	if _, err := open.Exec(t.Context(), `INSERT INTO shop."order" (IdempotencyKey) VALUES ('held')`); err != nil {
		t.Fatal(err)
	}
	var held sync.WaitGroup
	defer held.Wait()
	held.Go(func() {
		if ids, err := post(t.Context(), p, `{"IdempotencyKey": "held"}`); err != nil || !slices.Equal(ids, []int64{1}) {
			t.Errorf("the request with the held key got %v, %v", ids, err)
		}
	})
	for waits := false; !waits && err == nil; {
		err = db.QueryRow(t.Context(), `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'`).Scan(&waits)
	}
	// Had this waited its turn, the other would have run into its lock time-out.
	_, otherErr := post(t.Context(), p, `{}`)
	if err := errors.Join(err, otherErr, open.Commit(t.Context())); err != nil {
		t.Fatal(err)
	}
}

func TestRequestsAreStrict(t *testing.T) {
	db, _ := shop(t)
	p := NewPublisher(db, unobserved)
	for _, body := range []string{`{"Day": "13/01/2027"}`, `{"Total": "1,5"}`, `{"Order Id": 1}`, `{"OrderId": ""}`, `{"OrderId": true}`, "OrderId\n1", " "} {
		if _, err := post(t.Context(), p, body); !errors.As(err, new(*InputError)) {
			t.Errorf("%s: got %v", body, err)
		}
	}
	if _, err := post(t.Context(), p, strings.Repeat("{}", MostRecords+1)); !errors.Is(err, ErrTooMany) {
		t.Error(err)
	}
	if _, err := p.Read(t.Context(), "Shop", "Ordre", nil); !errors.As(err, new(*NotFoundError)) || !strings.Contains(err.Error(), "did you mean Order?") {
		t.Error(err)
	}
	execute(t, db, `ALTER TABLE shop."order" ADD added integer; SELECT pg_sleep(0.03)`)
	if _, err := post(t.Context(), p, `{"Added": 1}`); err != nil {
		t.Errorf("a new field: %v", err)
	}
}

func TestChannelsOfARequest(t *testing.T) {
	db, _ := shop(t)
	execute(t, db, `INSERT INTO distributor.subscriber_devices VALUES ('ada', 'phone', NULL, 'x', 'Hook')`)
	p := NewPublisher(db, unobserved)
	request, err := p.Read(t.Context(), "Shop", "Order", []byte(`{"SubscriberId": "ada"} {"DeliveryChannelName": "Mail", "DeviceAddress": "y"}`))
	if err != nil {
		t.Fatal(err)
	}
	channels, err := p.Channels(t.Context(), request)
	if slices.Sort(channels); err != nil || !slices.Equal(channels, []string{"Hook", "Mail"}) {
		t.Error(channels, err)
	}
}

func BenchmarkRequests(b *testing.B) {
	db, _ := shop(b)
	p := NewPublisher(db, unobserved)
	var keys atomic.Int64
	for _, test := range []struct {
		name  string
		count int
		keyed bool
	}{{"single", 1, false}, {"single with key", 1, true}, {"1000", 1000, false}, {"1000 with keys", 1000, true}} {
		b.Run(test.name, func(b *testing.B) {
			b.SetParallelism(max(32/test.count, 1))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					var body []byte
					for range test.count {
						body = append(body, `{"DeviceAddress":"ada@example.com","OrderId":1042,"User":"Ada Lovelace","Total":12.50`...)
						if test.keyed {
							body = fmt.Appendf(body, `,"IdempotencyKey":"%d"`, keys.Add(1))
						}
						body = append(body, '}')
					}
					if _, err := post(b.Context(), p, string(body)); err != nil {
						b.Error(err)
					}
				}
			})
			b.ReportMetric(float64(b.N*test.count)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

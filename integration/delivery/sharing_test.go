package delivery

import (
	"slices"
	"testing"
	"time"

	h "distributor/integration/harness"
	"distributor/internal/mailsink"
)

// atMost checks that the requests took as long as a rate a second demands. It
// counts from before they were published, which no delay of the receiver's can shorten.
func atMost(t *testing.T, rate int, published time.Time, requests []h.Request) {
	t.Helper()
	for i, request := range requests {
		if after := request.At.Sub(published); after < time.Duration(i/rate)*time.Second {
			t.Fatalf("request %d came after %v, at a limit of %d/s", i+1, after, rate)
		}
	}
}

func TestThreeNodesShareARateLimit(t *testing.T) {
	t.Parallel()
	const rate, total = 40, 240
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL, "RateLimit=40/s"), h.Class{Settings: unforgiving, XML: setting("NotificationBatchSize", 5)})
	for _, name := range []string{"a", "b", "c"} {
		w.Start("--node", name)
	}
	published := time.Now()
	publish(w, 1, total)
	requests := r.Await(total)
	atMost(t, rate, published, requests)
	w.AwaitStatuses(h.Counts{"delivered": total})
	if nodes := h.Value[int](w, `SELECT count(DISTINCT node) FROM distributor.attempts`); nodes < 2 {
		t.Errorf("%d node did all the work", nodes)
	}
	// The best stretch is judged, since a busy machine can spoil any one of them.
	best := time.Hour
	for i := range total - rate {
		best = min(best, requests[i+rate].At.Sub(requests[i].At))
	}
	if best > time.Second*10/8 {
		t.Errorf("the quickest %d requests took %v", rate, best)
	}
	t.Logf("%.1f a second overall", (total-1)/requests[total-1].At.Sub(requests[0].At).Seconds())
}

func TestWaitingOnARateCostsNoTimeoutOrRetry(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL, "RateLimit=2/s"), h.Class{Settings: unforgiving + setting("WorkItemTimeout", "PT3S")})
	published := time.Now()
	publish(w, 1, 11)
	equal(t, "time-outs", len(w.RunUntilIdle().Named("work_item_timeout")), 0)
	statuses(w, h.Counts{"delivered": 11})
	equal(t, "requests", r.Count(), 11)
	atMost(t, 2, published, r.Requests())
}

func TestClassRateLimitLeavesOtherClassesAlone(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{XML: setting("RateLimit", "100/s, 5/h")}, h.Class{Name: "Other"})
	publish(w, 1, 20)
	w.Start("--node", "a")
	w.Start("--node", "b")
	r.Await(5)
	w.Exec(`INSERT INTO app.Other (N) SELECT generate_series(1, 200)`)
	w.AwaitStatuses(h.Counts{"delivered": 205, "pending": 15})
	equal(t, "more requests", h.Within(time.Second, func() bool { return r.Count() > 205 }), false)
}

func TestEachDestinationHasItsOwnRateLimit(t *testing.T) {
	t.Parallel()
	receivers := []*h.Receiver{h.NewReceiver(t, nil), h.NewReceiver(t, nil)}
	w := h.Setup(t, h.Webhook("", "DestinationRateLimit=100/s, 3/h"), h.Class{})
	w.Start("--node", "a")
	w.Start("--node", "b")
	for _, r := range receivers {
		for range 5 {
			w.Exec(`INSERT INTO app.Note (DeviceAddress) VALUES ($1)`, r.URL)
		}
	}
	w.AwaitStatuses(h.Counts{"delivered": 6, "pending": 4})
	h.Within(time.Second, func() bool { return receivers[0].Count()+receivers[1].Count() > 6 })
	equal(t, "requests", []int{receivers[0].Count(), receivers[1].Count()}, []int{3, 3})
}

func TestRateLimitCountsRecipients(t *testing.T) {
	t.Parallel()
	relay := h.NewRelay(t, mailsink.Options{})
	w := h.Setup(t, h.SMTP(relay.Address(), "RateLimit=20/s"), h.Class{XML: multicast, Settings: recipientLimit(10)})
	publishMail(w, 60)
	began := time.Now()
	w.RunUntilIdle()
	statuses(w, h.Counts{"delivered": 60})
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("60 recipients took %v at 20/s", took)
	}
}

func TestPriorityWeighsClassesAndNoneStarves(t *testing.T) {
	t.Parallel()
	for name, argument := range map[string]string{"connection": serial, "rate": "RateLimit=200/s"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := h.NewReceiver(t, h.Slow(3*time.Millisecond))
			w := h.Setup(t, h.Webhook(r.URL, argument), h.Class{}, h.Class{Name: "Urgent", XML: setting("Priority", 4)})
			w.Exec(`INSERT INTO app.Note (N) SELECT 1 FROM generate_series(1, 900); INSERT INTO app.Urgent (N) SELECT 4 FROM generate_series(1, 900)`)
			w.Start()
			h.Eventually(t, "both classes", func() bool { return slices.Contains(r.Ns(), 1) && slices.Contains(r.Ns(), 4) })
			from := max(slices.Index(r.Ns(), 1), slices.Index(r.Ns(), 4))
			r.Await(from + 300)
			urgent := len(slices.DeleteFunc(r.Ns()[from:from+300], func(n int) bool { return n != 4 }))
			if urgent < 200 || urgent > 275 {
				t.Errorf("Priority 4 against 1 got %d of 300 sends, want about 240", urgent)
			}
		})
	}
}

func TestConcurrencyGrowsToMaxConcurrencyAndNoFurther(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, h.Slow(30*time.Millisecond))
	w := h.Setup(t, h.Webhook("", "MaxConcurrency=6"), h.Class{})
	w.Exec(`INSERT INTO app.Note (DeviceAddress) SELECT $1 || '/' || i % 10 FROM generate_series(1, 200) i`, r.URL)
	w.RunUntilIdle()
	equal(t, "the most requests at once", r.Peak(), 6)
}

func TestNewNotificationPassesAHundredHungEndpoints(t *testing.T) {
	t.Parallel()
	answer, _ := gated(all)
	w := h.Setup(t, h.Webhook("", "RequestTimeout=PT10M"), h.Class{})
	var hung []*h.Receiver
	var urls []string
	for i := range 100 {
		hung = append(hung, h.NewReceiver(t, answer))
		urls = append(urls, hung[i].URL)
	}
	w.Exec(`INSERT INTO app.Note (DeviceAddress) SELECT unnest($1::text[]) FROM generate_series(1, 30)`, urls)
	w.Start()
	for _, r := range hung {
		r.Await(1)
	}
	healthy := h.NewReceiver(t, nil)
	for n := 1; n <= 10; n++ {
		w.Exec(`INSERT INTO app.Note (DeviceAddress) VALUES ($1)`, healthy.URL)
		healthy.Await(n)
	}
}

func TestNewNotificationPassesABigSend(t *testing.T) {
	t.Parallel()
	// At this pace the big send outlasts the test's patience many times over.
	r := h.NewReceiver(t, h.Slow(20*time.Millisecond))
	w := h.Setup(t, h.Webhook(r.URL, "MaxConcurrency=2"), h.Class{}, h.Class{Name: "Reset"})
	publish(w, 1, 50000)
	w.Start()
	r.Await(10)
	for n, class := range map[int]string{-1: "Reset", -2: "Note"} {
		w.Exec(`INSERT INTO app.`+class+` (N) VALUES ($1)`, n)
		before := r.Count()
		h.Eventually(t, "the new notification", func() bool { return slices.Contains(r.Ns(), n) })
		if passedBy := slices.Index(r.Ns(), n) - before; passedBy > 300 {
			t.Errorf("the new %s waited for %d others", class, passedBy)
		}
	}
}

func TestAConnectionOutlivesItsWorkItems(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL, serial), h.Class{XML: "<NotificationBatchSize>1</NotificationBatchSize>"})
	publish(w, 1, 3000)
	w.RunUntilIdle()
	connections := map[string]bool{}
	for _, request := range r.Await(3000) {
		connections[request.From] = true
	}
	equal(t, "connections", len(connections), 1)
}

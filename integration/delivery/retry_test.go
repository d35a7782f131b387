package delivery

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	h "distributor/integration/harness"
)

var quarterHalfHour = h.Retries("PT15M", "PT30M", "PT60M")

func TestEachDelayCountsFromTheAttemptBefore(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, h.Always(500))
	w := setup(t, h.Webhook(r.URL), h.Class{Settings: quarterHalfHour})
	publish(w, 1, 1)
	w.RunUntilIdle()
	for i, minutes := range []int{15, 45, 105} {
		statuses(w, h.Counts{"retrying": 1})
		due := each[time.Time](w, "next_attempt_at")[0].Sub(one)
		if late := due - time.Duration(minutes)*time.Minute; late < 0 || late > 3*time.Minute {
			t.Fatalf("retry %d is due %v after 1:00, want %d minutes", i+1, due, minutes)
		}
		runAt(w, due-2*time.Minute)
		equal(t, "attempts before the delay is over", r.Count(), i+1)
		runAt(w, due)
		equal(t, "attempts after it", r.Count(), i+2)
	}
	runAt(w, 30*day)
	equal(t, "the ending", each[string](w, "concat_ws(' ', status, attempts, next_attempt_at, sent_at)"), []string{"failed 4"})
	contains(t, "the reason", lastError(w, 1), "500")
	equal(t, "attempts under one message id", r.Requests()[3].Try, 4)
}

func TestDelayCountsFromTheEndOfASlowAttempt(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, func(_ context.Context, r h.Request, _ http.Header) int {
		if r.Try > 1 {
			return 200
		}
		time.Sleep(time.Second)
		return 500
	})
	w := h.Setup(t, h.Webhook(r.URL), h.Class{Settings: h.Retries("PT1S")})
	publish(w, 1, 1)
	w.Start()
	got := r.Await(2)
	if gap := got[1].At.Sub(got[0].At); gap < 1950*time.Millisecond {
		t.Errorf("the retry came %v after the start of an attempt of 1 s, with a delay of 1 s", gap)
	}
	w.AwaitStatuses(h.Counts{"delivered": 1})
}

func TestOutageSkipsNoDelayAndCausesNoBurst(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, h.Always(500))
	w := setup(t, h.Webhook(r.URL), h.Class{Settings: quarterHalfHour})
	publish(w, 1, 1)
	w.RunUntilIdle()
	runAt(w, 10*time.Hour)
	equal(t, "attempts", r.Count(), 2)
	equal(t, "the next delay", nextDelay(w).Truncate(time.Minute), 30*time.Minute)
}

func TestEmptyRetryScheduleMeansNoRetries(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, failing(func(r h.Request) bool { return r.N == 2 }))
	w := setup(t, h.Webhook(r.URL), h.Class{Settings: "<RetrySchedule/>"})
	publish(w, 1, 3)
	w.RunUntilIdle()
	equal(t, "endings", each[string](w, "status || ' ' || attempts"), []string{"delivered 1", "failed 1", "delivered 1"})
}

func TestDefaultScheduleGoesOnHourlyForThreeDays(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, h.Always(500))
	w := setup(t, h.Webhook(r.URL), h.Class{})
	publish(w, 1, 1)
	w.Start()
	// The delays are read from the history, since the shortest may pass unseen.
	for attempts := 1; attempts <= 7; attempts++ {
		w.Await(`SELECT attempts >= $1 AND next_attempt_at > distributor.now() FROM distributor.notifications`, attempts)
		w.SetClock(each[time.Time](w, "coalesce(next_attempt_at, distributor.now())")[0])
	}
	w.Await(`SELECT attempts = 8 FROM distributor.notifications`)
	gaps := h.Column[time.Duration](w, `SELECT b.started_at - a.finished_at FROM distributor.attempts a
		JOIN distributor.attempts b ON b.attempt = a.attempt + 1 ORDER BY a.attempt`)
	for i, want := range []time.Duration{5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, time.Hour} {
		if gaps[i] < want-time.Second || gaps[i] > want+time.Minute {
			t.Errorf("delay %d is %v, want %v", i+1, gaps[i], want)
		}
	}
	contains(t, "the schedule in effect", w.Command("validate", w.ICF).Stdout, "PT1H 72 times")
}

func TestRetrySendsOnlyTheUndelivered(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, failing(func(r h.Request) bool { return r.N == 3 && r.Try == 1 }))
	w := setup(t, h.Webhook(r.URL, serial), h.Class{Settings: quarterHalfHour})
	publish(w, 1, 5)
	w.RunUntilIdle()
	statuses(w, h.Counts{"delivered": 4, "retrying": 1})
	runAt(w, 20*time.Minute)
	equal(t, "requests", r.Ns(), []int{1, 2, 3, 4, 5, 3})
	equal(t, "attempts", each[int](w, "attempts"), []int{1, 1, 2, 1, 1})
	statuses(w, h.Counts{"delivered": 5})
}

func TestMessageIDsAreUUIDsThatDifferBetweenDatabases(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	for range 2 {
		w := h.Setup(t, h.Webhook(r.URL), h.Class{})
		publish(w, 1, 3)
		w.RunUntilIdle()
	}
	for _, request := range r.Await(6) {
		if err := uuid.Validate(request.ID); err != nil || request.Try != 1 {
			t.Errorf("the id %q: %v, used %d times", request.ID, err, request.Try)
		}
	}
}

var expiresInAnHour = setting("ExpirationAge", "PT1H")

func TestExpiryEndsRetriesBeforeTheDelaysRunOut(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, h.Always(500))
	w := setup(t, h.Webhook(r.URL), h.Class{Settings: h.Retries("PT15M", "PT2H"), XML: expiresInAnHour})
	publish(w, 1, 1)
	w.RunUntilIdle()
	runAt(w, 20*time.Minute)
	statuses(w, h.Counts{"retrying": 1})
	runAt(w, 65*time.Minute)
	statuses(w, h.Counts{"expired": 1})
	runAt(w, day)
	equal(t, "attempts", r.Count(), 2)
}

func TestDelaysRunOutBeforeExpiry(t *testing.T) {
	t.Parallel()
	w := setup(t, h.Webhook(h.NewReceiver(t, h.Always(500)).URL), h.Class{Settings: h.Retries("PT15M"), XML: expiresInAnHour})
	publish(w, 1, 1)
	for _, after := range []time.Duration{0, 20 * time.Minute, day} {
		runAt(w, after)
	}
	statuses(w, h.Counts{"failed": 1})
}

func TestEachNotificationExpiresByItsOwnAge(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := setup(t, h.Webhook(r.URL, serial), h.Class{XML: expiresInAnHour})
	// 1 is too old; 2 and 4 count from SendAfter, and 3 from its publication.
	w.Exec(`INSERT INTO app.Note (N, SendAfter) VALUES (1, NULL), (2, $1), (4, $2)`, one.Add(90*time.Minute), one.Add(30*time.Minute))
	w.SetClock(one.Add(100 * time.Minute))
	w.Exec(`INSERT INTO app.Note (N, SendAfter) VALUES (3, $1)`, one.Add(-day))
	runAt(w, 2*time.Hour)
	equal(t, "sent", slices.Sorted(slices.Values(r.Ns())), []int{2, 3})
	equal(t, "endings", each[string](w, "status || ' ' || attempts"), []string{"expired 0", "delivered 1", "expired 0", "delivered 1"})
	contains(t, "the reason", lastError(w, 1), "ExpirationAge")
}

func TestAgeCountsFromALateCommit(t *testing.T) {
	t.Parallel()
	w := setup(t, h.Webhook(h.NewReceiver(t, nil).URL), h.Class{XML: expiresInAnHour})
	w.Psql(`BEGIN; INSERT INTO app.Note (N) VALUES (1); UPDATE public.test_clock SET ahead = ahead + 7200; COMMIT`)
	w.RunUntilIdle()
	statuses(w, h.Counts{"delivered": 1})
}

func TestAgeCountsFromALateCommitInAClassThatGainedItsExpiry(t *testing.T) {
	t.Parallel()
	channel := h.Webhook(h.NewReceiver(t, nil).URL)
	w := setup(t, channel, h.Class{})
	w.Define(h.Definition{Channels: []h.Channel{channel}, Classes: []h.Class{{XML: expiresInAnHour}}})
	w.Apply()
	w.Psql(`INSERT INTO app.Note (N) VALUES (1); SET session_replication_role = replica;
		BEGIN; INSERT INTO app.Note (N) SELECT generate_series(2, 21); UPDATE public.test_clock SET ahead = ahead + 7200; COMMIT`)
	w.RunUntilIdle()
	statuses(w, h.Counts{"expired": 1, "delivered": 20})
}

func TestNothingIsSentOnceExpiredInMidAttempt(t *testing.T) {
	t.Parallel()
	answer, open := gated(all)
	r := h.NewReceiver(t, answer)
	w := setup(t, h.Webhook(r.URL, serial, "RequestTimeout=PT5M"), h.Class{XML: expiresInAnHour})
	publish(w, 1, 10)
	w.Start()
	r.Await(1)
	// The second move is sure to find the node on the new time.
	for range 2 {
		w.SetClock(one.Add(2 * time.Hour))
	}
	open()
	w.AwaitStatuses(h.Counts{"delivered": 1, "expired": 9})
	equal(t, "requests", r.Count(), 1)
}

func TestFailureLoggingIsThrottled(t *testing.T) {
	t.Parallel()
	settings := "<RetrySchedule/>" + setting("FailuresBeforeLoggingEvent", 5) + setting("FailureEventLogInterval", "PT10M")
	w := setup(t, h.Webhook(h.NewReceiver(t, h.Always(500)).URL), h.Class{Settings: settings}, h.Class{Name: "Other", Settings: settings})
	node := w.Start()
	w.Exec(`INSERT INTO app.Other (N) SELECT generate_series(1, 4)`)
	failed := 4
	fail := func(count int) {
		publish(w, 1, count)
		failed += count
		w.AwaitStatuses(h.Counts{"failed": failed})
	}
	fail(4)
	fail(1)
	node.AwaitEvent("delivery_failure", 1)
	w.SetClock(one.Add(7 * time.Minute))
	fail(12)
	for range 2 {
		w.SetClock(one.Add(15 * time.Minute))
	}
	fail(4)
	fail(1)
	node.Stop()

	var got []string
	for _, event := range node.Events().Named("delivery_failure") {
		got = append(got, fmt.Sprintf("%v %v, %v unlogged", event["class"], event["notification_id"], event["unlogged"]))
		contains(t, "the event's error", fmt.Sprint(event["error"]), "500")
	}
	equal(t, "events", got, []string{"Note 5, 4 unlogged", "Note 22, 16 unlogged"})
	equal(t, "failures in the database", h.Value[int](w, `SELECT count(*) FROM distributor.attempts WHERE reply LIKE '%500%'`), failed)
}

func TestEveryFailureIsLoggedByDefault(t *testing.T) {
	t.Parallel()
	w := h.Setup(t, h.Webhook(h.NewReceiver(t, h.Always(500)).URL), h.Class{Settings: quarterHalfHour})
	publish(w, 1, 7)
	equal(t, "events", len(w.RunUntilIdle().Named("delivery_failure")), 7)
}

// Retries belong to the work item, and a new destination means a new one.
func TestMovedDeviceStartsItsRetriesAfresh(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, h.Always(500))
	w := setup(t, h.Webhook(""), h.Class{Settings: h.Retries("PT15M")})
	w.Exec(`INSERT INTO distributor.subscriber_devices VALUES ('ada', 'hook', 'Webhook', $1, 'Hook')`, r.URL+"/old")
	w.Exec(`INSERT INTO app.Note (SubscriberId) VALUES ('ada')`)
	w.RunUntilIdle()
	w.Exec(`UPDATE distributor.subscriber_devices SET device_address = $1`, r.URL+"/new")
	runAt(w, 20*time.Minute)
	statuses(w, h.Counts{"retrying": 1})
	runAt(w, 40*time.Minute)
	equal(t, "the ending", each[string](w, "status || ' ' || attempts"), []string{"failed 3"})
}

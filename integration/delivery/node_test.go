package delivery

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	h "distributor/integration/harness"
	"distributor/internal/mailsink"
)

// distributors returns a Distributors element with the given entries.
func distributors(entries ...string) string {
	var xml strings.Builder
	for _, entry := range entries {
		xml.WriteString(h.Element("Distributor", entry))
	}
	return h.Element("Distributors", xml.String())
}

func workItemSizes(w *h.World) []int {
	w.Helper()
	return h.Column[int](w, `SELECT count(*) FROM distributor.attempts GROUP BY work_item_id ORDER BY 1`)
}

func TestWorkItemsAreCutToTheBatchSize(t *testing.T) {
	t.Parallel()
	w := h.Setup(t, h.File("out.jsonl"), h.Class{XML: setting("NotificationBatchSize", 10)})
	publish(w, 1, 45)
	w.RunUntilIdle()
	equal(t, "work items", workItemSizes(w), []int{5, 10, 10, 10, 10})
	equal(t, "batches", h.Value[int](w, `SELECT count(DISTINCT batch_id) FROM distributor.attempts`), 1)
	equal(t, "records", strings.Count(w.Read("out.jsonl"), "\n"), 45)
}

func TestDestinationIsAURLWithoutItsQuery(t *testing.T) {
	t.Parallel()
	w := h.Setup(t, h.Webhook(""), h.Class{})
	w.Exec(`INSERT INTO app.Note (DeviceAddress) SELECT $1 || unnest(ARRAY['/a?x=1', '/b', '/a?x=2', '/a'])`, h.NewReceiver(t, nil).URL)
	w.RunUntilIdle()
	equal(t, "work items", workItemSizes(w), []int{1, 3})
}

func TestSmallTransactionsAreNotSplitBetweenBatches(t *testing.T) {
	t.Parallel()
	w := h.Setup(t, h.File("out.jsonl"), h.Class{})
	w.Start("--node", "a")
	w.Start("--node", "b")
	for n := range 100 {
		w.Exec(`WITH first AS (INSERT INTO app.Note (N) VALUES ($1), ($1)) INSERT INTO app.Note (N) VALUES ($1)`, n)
	}
	w.AwaitStatuses(h.Counts{"delivered": 300})
	equal(t, "split transactions", h.Column[int](w, `SELECT N FROM app.Note JOIN distributor.attempts ON notification_id = NotificationId
		GROUP BY 1 HAVING count(DISTINCT batch_id) > 1`), []int{})
}

func TestNodeTakesTheThreadPoolSizeOfItsEntry(t *testing.T) {
	t.Parallel()
	for node, threads := range map[string]int{"large": 4, "LARGE": 4, "unlisted": 2, "automatic": 8} {
		t.Run(node, func(t *testing.T) {
			t.Parallel()
			answer, open := gated(all)
			w := define(t, h.Definition{Channels: []h.Channel{h.Webhook("")}, Classes: []h.Class{{}, {Name: "Other"}}, Application: distributors(
				setting("SystemName", "small")+setting("ThreadPoolSize", 2),
				setting("SystemName", "large")+setting("ThreadPoolSize", 4),
				setting("SystemName", "automatic")+setting("ThreadPoolSize", 0))})
			var receivers []*h.Receiver
			for i := range 8 {
				receivers = append(receivers, h.NewReceiver(t, answer))
				w.Exec(`INSERT INTO app.`+[]string{"Note", "Other"}[i%2]+` (DeviceAddress) VALUES ($1)`, receivers[i].URL)
			}
			running := func() (count int) {
				for _, r := range receivers {
					count += r.Count()
				}
				return count
			}
			w.Start("--node", node)
			h.Eventually(t, "the threads to fill", func() bool { return running() >= threads })
			h.Within(500*time.Millisecond, func() bool { return running() > threads })
			equal(t, "work items at once", running(), threads)
			open()
			w.AwaitStatuses(h.Counts{"delivered": 8})
		})
	}
}

func TestShutdownWaitsForRepliesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	answer, open := gated(func(r h.Request) bool { return r.N == 3 })
	r := h.NewReceiver(t, answer)
	w := h.Setup(t, h.Webhook(r.URL, serial), h.Class{Settings: unforgiving})
	publish(w, 1, 6)
	node := w.Start()
	r.Await(3)
	node.Signal(syscall.SIGTERM)
	node.AwaitEvent("stopping", 1)
	if h.Within(time.Second, node.Exited) {
		t.Fatal("the node did not wait for the reply")
	}
	open()
	equal(t, "the exit code", node.Wait(), 0)
	statuses(w, h.Counts{"delivered": 3, "pending": 3})
	equal(t, "leases", h.Value[int](w, `SELECT count(*) FROM distributor.work_items WHERE node IS NOT NULL`), 0)
	w.RunUntilIdle()
	equal(t, "requests", r.Ns(), []int{1, 2, 3, 4, 5, 6})
}

func TestRestartsUnderLoadRepeatNoMail(t *testing.T) {
	t.Parallel()
	relay := h.NewRelay(t, mailsink.Options{Keep: 1, OnMail: func(mailsink.Mail) error {
		time.Sleep(2 * time.Millisecond)
		return nil
	}})
	w := h.Setup(t, h.SMTP(relay.Address()), h.Class{Settings: unforgiving})
	publishMail(w, 3000)
	for _, count := range []int{100, 700, 1300} {
		node := w.Start()
		h.Eventually(t, "mails", func() bool { return relay.Count() >= count })
		node.Stop()
		equal(t, "mails recorded", w.Statuses()["delivered"], relay.Count())
	}
	w.RunUntilIdle()
	statuses(w, h.Counts{"delivered": 3000})
	equal(t, "mails", relay.Count(), 3000)
}

func TestKillInMidSendLosesNothing(t *testing.T) {
	t.Parallel()
	answer, _ := gated(func(r h.Request) bool { return r.N == 3 && r.Try == 1 })
	r := h.NewReceiver(t, answer)
	w := h.Setup(t, h.Webhook(r.URL, serial), h.Class{Settings: unforgiving})
	publish(w, 1, 5)
	node := w.Start()
	r.Await(3)
	w.AwaitStatuses(h.Counts{"delivered": 2, "pending": 3})
	node.Kill()
	w.RunUntilIdle()
	statuses(w, h.Counts{"delivered": 5})
	equal(t, "requests", slices.Sorted(slices.Values(r.Ns())), []int{1, 2, 3, 3, 4, 5})
}

func TestDistributorLogging(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		xml           string
		during, after []string
	}{
		"default": {"", []string{}, []string{"delivered reply", "retry reply body"}},
		"text":    {setting("LogNotificationText", true), []string{}, []string{"delivered reply body", "retry reply body"}},
		"status":  {setting("LogStatusInfo", false), []string{}, []string{"delivered", "retry reply body"}},
		"before":  {setting("LogBeforeDeliveryAttempts", true), []string{"started"}, []string{"delivered reply", "retry reply body"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answer, open := gated(all)
			good, bad := h.NewReceiver(t, answer), h.NewReceiver(t, h.Always(500))
			w := define(t, h.Definition{
				Channels: []h.Channel{h.Webhook("")}, Classes: []h.Class{{Settings: "<RetrySchedule/>"}},
				Application: h.Element("ApplicationExecutionSettings", h.Element("DistributorLogging", c.xml)),
			})
			const kept = `SELECT concat_ws(' ', outcome, CASE WHEN reply <> '' THEN 'reply' END, CASE WHEN body = '{"N":7}' THEN 'body' END)
				FROM distributor.attempts ORDER BY notification_id`
			w.Exec(`INSERT INTO app.Note (DeviceAddress, N) VALUES ($1, 7)`, good.URL)
			w.Start()
			good.Await(1)
			equal(t, "during the send", h.Column[string](w, kept), c.during)
			open()
			w.Exec(`INSERT INTO app.Note (DeviceAddress, N) VALUES ($1, 7)`, bad.URL)
			w.AwaitStatuses(h.Counts{"delivered": 1, "failed": 1})
			equal(t, "afterwards", h.Column[string](w, kept), c.after)
		})
	}
}

package delivery

import (
	"slices"
	"testing"
	"time"

	h "distributor/integration/harness"
)

func TestNewWorkWakesANodeBeforeItsQuantum(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := define(t, h.Definition{Channels: []h.Channel{h.Webhook(r.URL)}, Classes: []h.Class{{}}, Application: distributors(setting("QuantumDuration", "PT1H"))})
	w.Start()
	for n := 1; n <= 5; n++ {
		publish(w, n, n)
		w.AwaitStatuses(h.Counts{"delivered": n})
	}
}

func TestNodeLooksForWorkThatDidNotWakeIt(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := define(t, h.Definition{Channels: []h.Channel{h.Webhook(r.URL)}, Classes: []h.Class{{}}, Application: distributors(setting("QuantumDuration", "PT0.2S"))})
	w.Start()
	for n := 1; n <= 5; n++ {
		w.Exec(`SET LOCAL distributor.notify = off; INSERT INTO app.Note (N) VALUES (1)`)
		w.AwaitStatuses(h.Counts{"delivered": n})
	}
}

// A lone node at rest looks through the queue by itself only twice a minute.
func TestANodeAtRestStillFindsWork(t *testing.T) {
	t.Parallel()
	for name, sql := range map[string]string{
		"replay":      `SELECT distributor.replay(everything => true, status => 'delivered')`,
		"unannounced": `SET LOCAL distributor.notify = off; INSERT INTO app.Note (N) VALUES (2)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := h.NewReceiver(t, nil)
			w := h.Setup(t, h.Webhook(r.URL), h.Class{})
			w.Start()
			publish(w, 1, 1)
			w.AwaitStatuses(h.Counts{"delivered": 1})
			time.Sleep(6 * time.Second)
			w.Exec(sql)
			if !h.Within(10*time.Second, func() bool { return r.Count() == 2 }) {
				t.Errorf("%d requests, want 2", r.Count())
			}
		})
	}
}

// wakeLock selects the nodes that hold the wake lock or wait for it.
const wakeLock = `FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid, mode) = (1684632436, 0, 'ExclusiveLock')
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

func TestTransactionsThatWillNotNotifyAreWatchedUntilTheyEnd(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{})
	// With no node asleep, these decide not to notify.
	first, second := begin(w, `INSERT INTO app.Note (N) VALUES (1)`), begin(w, `INSERT INTO app.Note (N) VALUES (2)`)
	w.Start()
	w.Await(`SELECT bool_or(NOT granted) IS TRUE ` + wakeLock)
	publish(w, 3, 3)
	w.AwaitStatuses(h.Counts{"delivered": 1})
	first()
	w.AwaitStatuses(h.Counts{"delivered": 2})
	second()
	w.AwaitStatuses(h.Counts{"delivered": 3})
	w.Await(`SELECT bool_or(granted) IS TRUE ` + wakeLock)
	equal(t, "sent", r.Ns(), []int{3, 1, 2})
}

func TestANodeStopsTheNotifyingUnderLoadAndThenSleepsAgain(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{})
	w.Start()
	w.Await(`SELECT bool_or(granted) IS TRUE ` + wakeLock)
	w.Psql(`SET synchronous_commit = off; DO $$ BEGIN
		FOR n IN 1..100000 LOOP
			INSERT INTO app.Note (N) VALUES (n);
			COMMIT;
			IF NOT EXISTS (SELECT ` + wakeLock + `) THEN RETURN; END IF;
		END LOOP;
		RAISE 'the node kept the lock';
	END $$`)
	w.AwaitStatuses(h.Counts{"delivered": h.Value[int](w, `SELECT count(*) FROM app.Note`)})
	w.Await(`SELECT bool_or(granted) IS TRUE ` + wakeLock)
	equal(t, "repeats", r.Count(), len(slices.Compact(slices.Sorted(slices.Values(r.Ns())))))
}

// begin runs sql in a transaction, which the returned function commits.
func begin(w *h.World, sql string) (commit func()) {
	w.Helper()
	tx, err := w.DB.Begin(w.Context())
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = tx.Rollback(w.Context()) })
	if _, err := tx.Exec(w.Context(), sql); err != nil {
		w.Fatal(err)
	}
	return func() {
		if err := tx.Commit(w.Context()); err != nil {
			w.Fatal(err)
		}
	}
}

package definitions

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	h "distributor/integration/harness"
)

func columns(w *h.World) []string {
	w.Helper()
	return h.Column[string](w, `SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
		WHERE attrelid = 'app.note'::regclass AND attname IN ('n', 'name', 'extra') ORDER BY attnum`)
}

func TestReloadTakesAGoodDefinitionAndKeepsTheOldForABadOne(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{Template: "old {{.N}}"})
	node := w.Start()
	redefine := func(class h.Class) {
		w.Define(h.Definition{Channels: []h.Channel{h.Webhook(r.URL + "/new")}, Classes: []h.Class{class}})
	}
	sent := 0
	next := func() string {
		sent++
		w.Exec(`INSERT INTO app.Note (N) VALUES ($1)`, sent)
		request := r.Await(sent)[sent-1]
		return request.Path + " " + request.Body
	}
	for i, c := range []struct {
		class  h.Class
		reason string
	}{
		{h.Class{Template: "{{.Nope}}"}, "Note.txt:1"},
		{h.Class{Settings: h.Retries("15m")}, "app.adf.xml:"},
		{h.Class{Computed: []string{"X=no_such_function(N)"}}, "no_such_function"},
		{fields("N date"), "date"},
	} {
		redefine(c.class)
		node.Signal(syscall.SIGHUP)
		mentions(t, fmt.Sprint(node.AwaitEvent("reload_failed", i+1)[i]["error"]), c.reason)
		same(t, next(), fmt.Sprint("/ old ", i+1))
	}
	redefine(h.Class{Fields: []string{"N int", "Extra text"}, Template: "new {{.N}}{{.Extra}}"})
	node.Reload()
	same(t, next(), "/new new 5")
}

func TestApplyAddsAndWidensAndLeavesTheRestAlone(t *testing.T) {
	t.Parallel()
	w := h.New(t)
	first := toFile(fields("N int", "Name nvarchar(5)"))
	w.Define(first)
	node := w.Start()
	w.Exec(`INSERT INTO app.Note (N, Name) VALUES (1, 'Ada')`)
	w.AwaitStatuses(h.Counts{"delivered": 1})

	w.Define(toFile(fields("N bigint", "Name nvarchar(50)", "Extra text"), h.Class{Name: "Added"}))
	w.Apply()
	w.Apply()
	wide := []string{"n bigint", "name character varying(50)", "extra text"}
	same(t, columns(w), wide)
	// The node has not heard of the change.
	w.Exec(`INSERT INTO app.Note (N, Name, Extra) VALUES (5000000000, 'Augusta Ada', 'kept')`)
	w.AwaitStatuses(h.Counts{"delivered": 2})
	node.Reload()
	w.Exec(`INSERT INTO app.Added (N) VALUES (3)`)
	w.AwaitStatuses(h.Counts{"delivered": 3})
	node.Stop()

	// The first definition's types cannot hold what is stored now.
	w.Define(first)
	mentions(t, refused(w, "apply", w.ICF), "would lose stored data")

	w.Define(toFile(fields("N bigint", "Name nvarchar(50)")))
	w.Exec(`INSERT INTO app.Note (N, Name) VALUES (4, 'Grace')`)
	w.RunUntilIdle()
	same(t, w.Statuses(), h.Counts{"delivered": 4})
	same(t, columns(w), wide)
	same(t, h.Value[string](w, `SELECT max(Extra) FROM app.Note`), "kept")
	mentions(t, w.Read("out.jsonl"), `{"N":5000000000,"Name":"Augusta Ada"}`, `{"N":4,"Name":"Grace"}`)
}

func TestApplyRefusesALossAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := h.Setup(t, h.File("out.jsonl"), fields("Name text"))
	w.Exec(`INSERT INTO app.Note (Name) VALUES ('Ada')`)
	w.Define(toFile(h.Class{Name: "Added"}, fields("Extra text", "Name int")))
	mentions(t, strings.ToLower(refused(w, "apply", w.ICF)), "app.adf.xml:", "name")
	same(t, columns(w), []string{"name text"})
	same(t, h.Value[bool](w, `SELECT to_regclass('app.added') IS NULL`), true)
}

func TestApplyNeverAltersATableThatItDidNotCreate(t *testing.T) {
	t.Parallel()
	for _, history := range []string{"first", "in place of ours"} {
		t.Run(history, func(t *testing.T) {
			t.Parallel()
			w := h.New(t)
			w.Define(toFile(h.Class{}))
			if history != "first" {
				w.Apply()
				w.Exec(`DROP TABLE app.Note CASCADE`)
			}
			w.Exec(`CREATE SCHEMA IF NOT EXISTS app; CREATE TABLE app.Note (Name text)`)
			before := dump(w)
			mentions(t, strings.ToLower(refused(w, "apply", w.ICF)), "app.note")
			same(t, dump(w) == before, true)
		})
	}
}

func TestApplyBehindALongTransactionDoesNotBlockPublishers(t *testing.T) {
	t.Parallel()
	w := h.Setup(t, h.File("out.jsonl"), h.Class{})
	long, err := w.DB.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = long.Rollback(t.Context()) }()
	if _, err := long.Exec(t.Context(), `INSERT INTO app.Note (N) VALUES (1)`); err != nil {
		t.Fatal(err)
	}
	// With nothing to change, it needs no lock.
	w.Apply()
	w.Define(toFile(fields("N int", "Extra text")))
	w.Launch(h.Binary, "apply", w.ICF)
	w.Await(`SELECT count(*) > 0 FROM pg_locks WHERE relation = 'app.note'::regclass AND NOT granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`)
	w.Exec(`SET LOCAL lock_timeout = '30s'; INSERT INTO app.Note (N) VALUES (2)`)
}

func TestAddingAFieldAndRollingBackUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{})
	nodes := []*h.Node{w.Start("--node", "a"), w.Start("--node", "b")}

	var published atomic.Int64
	var publishers sync.WaitGroup
	load, stop := context.WithCancel(t.Context())
	defer publishers.Wait()
	defer stop()
	for range 2 {
		publishers.Go(func() {
			for ; load.Err() == nil; time.Sleep(10 * time.Millisecond) {
				if _, err := w.DB.Exec(t.Context(), `INSERT INTO app.Note (N) SELECT generate_series($1::int - 4, $1)`, published.Add(5)); err != nil {
					t.Errorf("publishing: %v", err)
					return
				}
			}
		})
	}
	// This one locks the arrivals too, which must not deadlock with a publisher.
	expiring := fields("N bigint", "Extra text")
	expiring.XML = "<ExpirationAge>PT1H</ExpirationAge>"
	for _, class := range []h.Class{fields("N int", "Extra text"), {}, expiring, {}} {
		w.Define(h.Definition{Channels: []h.Channel{h.Webhook(r.URL)}, Classes: []h.Class{class}})
		w.Apply()
		for _, node := range nodes {
			r.Await(r.Count() + 50)
			node.Reload()
		}
		r.Await(r.Count() + 50)
	}
	stop()
	publishers.Wait()

	total := int(published.Load())
	w.AwaitStatuses(h.Counts{"delivered": total})
	same(t, r.Count(), total)
	same(t, len(slices.Compact(slices.Sorted(slices.Values(r.Ns())))), total)
	same(t, slices.ContainsFunc(r.Requests(), func(r h.Request) bool { return strings.Contains(r.Body, "Extra") }), true)
}

func TestWorkThatANodeDoesNotKnowWaitsVisibly(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.New(t)
	w.Define(toFile(h.Class{}))
	node := w.Start()
	w.Define(h.Definition{Channels: []h.Channel{h.File("out.jsonl"), h.Webhook(r.URL)}, Classes: []h.Class{{}, {Name: "Added"}}})
	w.Apply()
	w.Exec(`INSERT INTO app.Added (DeliveryChannelName) VALUES ('Archive'); INSERT INTO app.Note (DeliveryChannelName) VALUES ('Hook'), ('Archive')`)
	w.AwaitStatuses(h.Counts{"delivered": 1, "pending": 2})
	w.Await(`SELECT count(*) = 2 FROM distributor.work_items w WHERE w::text ILIKE '%no%node%'`)
	for _, class := range []string{"App.Added", "App.Note"} {
		mentions(t, w.Command("explain", class, "1").Stdout, "node")
	}
	node.Reload()
	w.AwaitStatuses(h.Counts{"delivered": 3})
}

func TestUntilIdleDoesNotWaitForAnUnknownClass(t *testing.T) {
	t.Parallel()
	w := h.Setup(t, h.File("out.jsonl"), h.Class{}, h.Class{Name: "Removed"})
	w.Exec(`INSERT INTO app.Removed (N) VALUES (1); INSERT INTO app.Note (N) VALUES (2)`)
	w.Define(toFile(h.Class{}))
	w.RunUntilIdle()
	same(t, w.Statuses(), h.Counts{"delivered": 1, "pending": 1})
}

func TestPrintedSQLThenRunWithoutApplying(t *testing.T) {
	t.Parallel()
	w := h.New(t)
	for i, class := range []h.Class{{}, fields("N bigint", "Extra text")} {
		w.Define(toFile(class))
		before := dump(w)
		mentions(t, refused(w, "run", w.ICF, "--no-apply", "--until-idle"), "apply")
		script := w.Command("apply", w.ICF, "--print-sql").Stdout
		same(t, dump(w) == before, true)
		w.Psql(script)
		w.Exec(`INSERT INTO app.Note (N) VALUES (1)`)
		w.RunUntilIdle("--no-apply")
		same(t, w.Statuses(), h.Counts{"delivered": i + 1})
	}
	// What the script made is what apply takes for its own.
	w.Apply()
	same(t, columns(w), []string{"n bigint", "extra text"})
}

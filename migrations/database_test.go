package migrations_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"distributor/internal/pgtest"
	"distributor/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A reporter is a *testing.T or a *rapid.T.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A database has the classes Shop.Order (id 1; channels Mail and Hook),
// Shop.News (id 2; digests on Mail) and Bank.Alert (id 3; Mail).
type database struct {
	t    reporter
	url  string
	conn *pgx.Conn
}

const definition = `
	SELECT distributor.define_application('Shop', 'shop', '1 minute', '1 hour'), distributor.define_application('Bank', 'bank', '1 minute', NULL);
	SELECT distributor.define_class('Shop', 'Order', '[{"name": "OrderId", "type": "integer"}, {"name": "Channel", "type": "text"}]', false,
		'[{"channel": "Mail", "protocol": "SMTP", "destination": "relay:25"}, {"channel": "Hook", "protocol": "Webhook", "destination": ""}]');
	SELECT distributor.define_class('Shop', 'News', '[]', true, '[{"channel": "Mail", "protocol": "SMTP", "destination": "relay:25"}]');
	SELECT distributor.define_class('Bank', 'Alert', '[]', false, '[{"channel": "Mail", "protocol": "SMTP", "destination": "relay:25"}]');
	SELECT distributor.refresh_views(), distributor.watch_commits();`

func applied(t *testing.T) database {
	t.Parallel()
	db := connect(t, pgtest.New(t))
	db.exec(migrations.Script() + definition)
	return db
}

// withSeeds checks a property on the first n seeds, so that every run is the same.
func (db database) withSeeds(n int, property func(*rapid.T, database)) {
	for seed := range n {
		rapid.Custom(func(t *rapid.T) bool {
			property(t, db)
			return true
		}).Example(seed)
	}
}

func connect(t *testing.T, url string) database {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return database{t, url, conn}
}

// try returns the last statement's rows as psql -At would, but with "; " between them.
func (db database) try(sql string) (string, error) {
	results, err := db.conn.PgConn().Exec(context.Background(), sql).ReadAll()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, string(cell))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "; "), nil
}

func (db database) exec(sql string) string {
	db.t.Helper()
	got, err := db.try(sql)
	if err != nil {
		db.t.Fatalf("%.400s: %v", sql, err)
	}
	return got
}

func (db database) want(sql, want string) {
	db.t.Helper()
	if got := db.exec(sql); got != want {
		db.t.Fatalf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}

func (db database) refuses(sql, why string) {
	db.t.Helper()
	if _, err := db.try(sql); err == nil || !strings.Contains(err.Error(), why) {
		db.t.Fatalf("%s\n got: %v\nwant: an error with %q", sql, err, why)
	}
}

// orders publishes n mails, each for subscriber s<k> at u<k>@example.com, where k counts from 1.
func (db database) orders(n int) {
	db.t.Helper()
	db.exec(fmt.Sprintf(`INSERT INTO shop.Order (DeliveryChannelName, SubscriberId, DeviceAddress, OrderId)
		SELECT 'mail', 's' || k, 'u' || k || '@example.com', k FROM generate_series(1, %d) k`, n))
}

// batch makes each arrival a work item on Mail, as a node would.
func (db database) batch() {
	db.t.Helper()
	db.exec(`WITH taken AS (DELETE FROM distributor.arrivals a RETURNING xid, class_id, distributor.ids_of(a) AS ids)
		INSERT INTO distributor.queue (class_id, channel, destination, pending, size)
		SELECT class_id, 'Mail', 'relay:25', range_agg(r), sum(upper(r) - lower(r)) FROM taken, unnest(ids) r GROUP BY xid, class_id ORDER BY xid, class_id`)
}

// finish ends those of a class's ids that are in the queue, as a node would.
func (db database) finish(class int, ids, status string) {
	db.t.Helper()
	db.exec(fmt.Sprintf(`
		INSERT INTO distributor.outcomes (class_id, block, ids, size, status, result, attempt, reply, messages, channel, generation, definition, work_item_id)
		SELECT class_id, b.block, b.ids, distributor.id_count(b.ids), '%[3]s', CASE '%[3]s' WHEN 'failed' THEN 'rejected' ELSE 'delivered' END,
			1, CASE '%[3]s' WHEN 'failed' THEN '550 no' END, distributor.id_count(b.ids), 'Mail', generation, 'abc123', id
		FROM distributor.queue, distributor.id_blocks(pending * '%[2]s') b WHERE class_id = %[1]d;
		UPDATE distributor.queue SET pending = pending - '%[2]s', size = distributor.id_count(pending - '%[2]s') WHERE class_id = %[1]d;
		DELETE FROM distributor.queue WHERE size = 0`, class, ids, status))
}

// node registers a running node that serves Shop.Order on Mail.
func (db database) node() {
	db.t.Helper()
	db.exec(`INSERT INTO distributor.node_leases (id, name, version, expires_at, serves)
		VALUES (gen_random_uuid(), 'n1', 'test', 'infinity', '{"1": {"definition": "abc123", "channels": ["Mail"]}}')`)
}

const statuses = `SELECT status FROM distributor.notifications ORDER BY class, notification_id`

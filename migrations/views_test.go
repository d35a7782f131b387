package migrations_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"distributor/internal/idset"
	"distributor/internal/pgtest"
	"distributor/migrations"
	"distributor/protocol"
)

func TestViewsExistWithNoClass(t *testing.T) {
	t.Parallel()
	db := connect(t, pgtest.New(t))
	db.exec(migrations.Script() + "SELECT distributor.refresh_views()")
	db.want(`SELECT (SELECT count(*) FROM distributor.notifications), (SELECT count(*) FROM distributor.attempts)`, "0|0")
}

func TestApplyingAgainLocksAndChangesNothing(t *testing.T) {
	db := applied(t)
	const versions = `SELECT xmin FROM pg_rewrite WHERE oid > 16383 ORDER BY oid`
	before := db.exec(versions)
	db.want("BEGIN;"+migrations.Script()+definition+`SELECT count(*) FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
		WHERE l.pid = pg_backend_pid() AND (l.mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock') OR c.relnamespace = 'shop'::regnamespace)`, "0")
	db.want("COMMIT;"+versions, before)
}

func TestRoutinesCanRunAgain(t *testing.T) {
	db := applied(t)
	db.orders(2)
	db.exec(`CREATE VIEW mine AS SELECT * FROM distributor.notifications; DELETE FROM distributor.migrations WHERE name LIKE 'routines/%'`)
	db.want(migrations.Script()+definition+`SELECT count(*) FROM mine`, "2")
}

func TestViewsAndGrantsOutliveChangesToClassTables(t *testing.T) {
	db := applied(t)
	db.exec(`GRANT SELECT ON distributor.notifications, shop.NSOrderNotificationDistribution TO pg_monitor; SELECT distributor.housekeep()`)
	const granted = `SELECT has_table_privilege('pg_monitor', 'distributor.notifications', 'SELECT'),
		has_table_privilege('pg_monitor', 'shop.NSOrderNotificationDistribution', 'SELECT'), has_table_privilege('pg_monitor', 'distributor.attempts', 'SELECT')`
	db.orders(1)
	db.want(`INSERT INTO bank.Alert DEFAULT VALUES; SELECT distributor.cancel('Bank'); DROP TABLE bank.Alert CASCADE; SELECT distributor.refresh_views();`+granted, "t|t|f")
	db.want(`SELECT count(*), (SELECT count(*) FROM distributor.outcomes) FROM distributor.class_status`, "2|0")
	db.want(statuses, "pending")
	db.want(strings.Replace(definition, `"type": "integer"}`, `"type": "bigint"}, {"name": "Field_Channel", "type": "text"}`, 1)+granted, "t|t|f")

	db.exec(`UPDATE shop.Order SET Channel = 'web', Field_Channel = 'other'`)
	db.batch()
	db.finish(1, "{[1,2)}", "delivered")
	db.want(`SELECT OrderId, channel, field_field_channel, field_channel, outcome FROM shop.NSOrderNotificationDistribution`, "1|Mail|web|other|delivered")
}

func TestEverythingHasACommentAndDefinersAreGuarded(t *testing.T) {
	db := applied(t)
	db.want(`SELECT relname FROM pg_class WHERE relnamespace IN ('distributor'::regnamespace, 'shop'::regnamespace)
		AND relkind IN ('r', 'v') AND obj_description(oid, 'pg_class') IS NULL`, "")
	db.want(`SELECT proname FROM pg_proc WHERE pronamespace = 'distributor'::regnamespace AND (obj_description(oid, 'pg_proc') IS NULL
		OR prosqlbody IS NULL AND ('search_path=pg_catalog, pg_temp' = ANY (proconfig)) IS NOT TRUE
		OR prosecdef AND has_function_privilege('public', oid, 'EXECUTE'))`, "")
}

func TestURLsAreShownAsTheEngineNamesThem(t *testing.T) {
	db := applied(t)
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"Ex.com", "u:P", "@", ":8080", "/", "?", "#", "://", "a b", "[::1]", "é", "\n", "%2F"}), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		url := "HTTPS://" + strings.Join(pieces.Draw(t, "pieces"), "")
		var shown, again string
		err := db.conn.QueryRow(context.Background(), `SELECT s, distributor.shown_address(s) FROM distributor.shown_address($1) s`, url).Scan(&shown, &again)
		if want := protocol.URLDestination(url); err != nil || shown != want || again != want {
			t.Fatalf("%q is shown as %q and then %q (%v), want %q", url, shown, again, err, want)
		}
	})
	db.want(`SELECT distributor.shown_address('Ada <ada@example.com>')`, "Ada <ada@example.com>")
}

func TestNotificationsShowWhereTheyWillGo(t *testing.T) {
	db := applied(t)
	db.exec(`INSERT INTO distributor.subscriber_devices VALUES
			('ada', 'mail', 'Email', 'ada@example.com', 'MAIL'), ('ada', 'hook', 'Web', 'https://example.com/secret', 'Hook'), ('bob', 'mail', NULL, 'bob@example.com', 'Mail');
		INSERT INTO shop.Order (SubscriberId, DeviceName, DeviceTypeName, DeliveryChannelName, DeviceAddress)
		SELECT * FROM unnest('{ada,bob,eve}'::text[]) a, unnest('{NULL,"",mail,hook,none}'::text[]) b, unnest('{NULL,"",web}'::text[]) c,
			unnest('{NULL,"",mail}'::text[]) d, unnest('{NULL,"",own@example.com}'::text[]) e`)
	db.want(`SELECT count(*) FILTER (WHERE v.device_address IS DISTINCT FROM distributor.shown_address(coalesce(nullif(n.DeviceAddress, ''), d.device_address))
			OR lower(v.channel) IS DISTINCT FROM lower(coalesce(nullif(n.DeliveryChannelName, ''), d.channel))), array_agg(DISTINCT v.channel), count(*)
		FROM distributor.notifications v JOIN shop.Order n ON n.NotificationId = v.notification_id
		LEFT JOIN distributor.device_of(n.SubscriberId, n.DeviceName, n.DeviceTypeName, n.DeviceAddress, n.DeliveryChannelName) d ON d.matches = 1`,
		"0|{Hook,Mail,NULL}|405")
}

func TestExplainAndWorkItemsSayWhyWorkWaits(t *testing.T) {
	db := applied(t)
	db.orders(1)
	for _, step := range []struct{ change, state, why string }{
		{``, "unserved", "no node is running"},
		{`INSERT INTO distributor.node_leases (id, name, version, expires_at) VALUES (gen_random_uuid(), 'n1', '', 'infinity')`,
			"unserved", "no running node has class Order"},
		{`UPDATE distributor.node_leases SET serves = '{"1": {"channels": ["Hook"]}}'`, "due", "no running node has channel Mail"},
		{`DELETE FROM distributor.arrivals; INSERT INTO distributor.queue (class_id, channel, destination, pending, size) VALUES (1, 'Mail', 'relay:25', '{[1,2)}', 1)`,
			"unserved", "no running node has channel Mail"},
		{`UPDATE distributor.node_leases SET serves = '{"1": {"channels": ["Mail"]}}'`, "due", "waiting for a free thread"},
		{`UPDATE distributor.queue SET lease = 1, node_id = (SELECT id FROM distributor.node_leases)`, "running", "being delivered by node n1"},
		{`UPDATE distributor.node_leases SET activity = '[{"channel": "Mail", "destination": "relay:25", "state": "rate_limited"}]'`, "rate_limited", "rate limit"},
		{`UPDATE distributor.queue SET lease = NULL, node_id = NULL; INSERT INTO distributor.back_offs VALUES ('Mail', 'relay:25', now(), now() + '1 h', '421 slow down')`,
			"backing_off", "421 slow down"},
		{`UPDATE distributor.node_leases SET activity = '[{"channel": "Mail", "state": "held", "reason": "535 bad password"}]'`, "held", "535 bad password"},
		{`UPDATE distributor.queue SET waiting = 'retry', retries = 1, due_at = now() + '1 h'`, "retrying", "next retry; channel Mail is held"},
		{`SELECT distributor.pause(channel => 'mail')`, "paused", "(channel Mail)"},
	} {
		db.want(step.change+`; SELECT state FROM distributor.work_items`, step.state)
		if got := db.exec(`SELECT detail FROM distributor.explain('shop', 'order', 1) OFFSET 1`); !strings.Contains(got, step.why) {
			t.Fatalf("after %s, explain says %q, want %q", step.change, got, step.why)
		}
	}
	db.want(`SELECT channel, state, waiting FROM distributor.channels ORDER BY 1`, "Hook|unserved|0; Mail|paused|1")
	db.want(`SELECT status, next_attempt_at FROM distributor.notifications`, "retrying|")
}

// Whatever is done to them, each notification has one row, and the stored counts agree.
func TestStatusesFollowAModel(t *testing.T) {
	applied(t).withSeeds(6, followModel)
}

func followModel(t *rapid.T, db database) {
	// The ids straddle a block's edge.
	db.exec(`TRUNCATE shop.Order; ALTER TABLE shop.Order ALTER NotificationId RESTART 1010`)
	model, next := map[int64]string{}, int64(1010)
	for range 40 {
		ids := rapid.SliceOfNDistinct(rapid.Int64Range(1010, 1040), 4, 12, rapid.ID).Draw(t, "ids")
		filter := fmt.Sprintf(`class => 'Order', ids => distributor.id_array('%s')`, idset.Of(ids...))
		move := func(to string, from ...string) string {
			var moved int
			for _, id := range ids {
				if slices.Contains(from, model[id]) {
					model[id], moved = to, moved+1
				}
			}
			maps.DeleteFunc(model, func(_ int64, status string) bool { return status == "" })
			return fmt.Sprint(moved)
		}
		finished := []string{"delivered", "failed", "cancelled"}
		switch action := rapid.SampledFrom([]string{"publish", "delivered", "failed", "cancel", "replay", "publish", "erase", "vacuum", "fold"}).Draw(t, "action"); action {
		case "publish":
			db.orders(len(ids))
			for range ids {
				model[next], next = "pending", next+1
			}
		case "delivered", "failed":
			db.batch()
			db.finish(1, idset.Of(ids...).String(), action)
			move(action, "pending")
		case "cancel":
			db.want(`SELECT distributor.cancel(`+filter+`)`, move("cancelled", "pending"))
		case "replay":
			db.want(`SELECT distributor.replay(status => 'delivered,failed,cancelled', `+filter+`)`, move("pending", finished...))
		case "erase":
			db.want(`SELECT distributor.erase(`+filter+`)`, move("", append(finished, "pending")...))
		case "vacuum":
			ids = slices.Collect(maps.Keys(model))
			db.want(`UPDATE distributor.outcomes SET finished_at = now() - interval '2 h'; SELECT distributor.vacuum('Shop')`, move("", finished...))
		case "fold":
			db.exec(`SELECT distributor.housekeep()`)
		}

		var rows []string
		counts := map[string]int{}
		for _, id := range slices.Sorted(maps.Keys(model)) {
			rows = append(rows, fmt.Sprintf("%d|%s", id, model[id]))
			counts[model[id]]++
		}
		db.want(`SELECT notification_id, status FROM distributor.notifications ORDER BY 1`, strings.Join(rows, "; "))
		db.want(`SELECT pending, delivered, failed, cancelled, (SELECT count(*) FROM shop.Order),
				(SELECT count(*) FROM distributor.outcomes, unnest(distributor.id_array(ids)) i WHERE i NOT IN (SELECT NotificationId FROM shop.Order))
			FROM distributor.class_status WHERE class = 'Order'`,
			fmt.Sprintf("%d|%d|%d|%d|%d|0", counts["pending"], counts["delivered"], counts["failed"], counts["cancelled"], len(model)))
	}
}

package migrations_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"distributor/internal/idset"
	"distributor/migrations"
)

// However statements are sized and scattered, each id is taken once, and with its whole transaction.
func TestArrivalsAreTakenInWholeTransactions(t *testing.T) {
	applied(t).withSeeds(40, takeArrivals)
}

func takeArrivals(t *rapid.T, db database) {
	class := rapid.IntRange(1, 2).Draw(t, "class")
	table := map[int]string{1: "shop.Order", 2: "shop.News"}[class]
	batch := rapid.IntRange(1, 60).Draw(t, "batch")
	db.exec(`TRUNCATE shop.Order, shop.News`)

	var small, large []idset.Set
	next := int64(4070) // The ids straddle the edge of a block.
	for range rapid.IntRange(1, 10).Draw(t, "transactions") {
		var ids []int64
		var statements string
		for range rapid.IntRange(1, 3).Draw(t, "statements") {
			var own []int64
			stride := rapid.Int64Range(1, 2).Draw(t, "stride")
			for range rapid.SampledFrom([]int{0, 1, 2, 7, 8, 9, 10, 30}).Draw(t, "rows") {
				own, next = append(own, next), next+stride
			}
			ids = append(ids, own...)
			statements += fmt.Sprintf(`INSERT INTO %s (NotificationId) OVERRIDING SYSTEM VALUE SELECT unnest(distributor.id_array('%s'));`, table, idset.Of(own...))
		}
		db.exec(statements)
		if len(ids) > batch {
			large = append(large, idset.Of(ids...))
		} else {
			small = append(small, idset.Of(ids...))
		}
	}

	var taken []idset.Set
	for floor := "1"; floor != ""; {
		var text string
		floor, text, _ = strings.Cut(db.exec(fmt.Sprintf(`SELECT min(more::text), coalesce(range_agg(r) FILTER (WHERE r IS NOT NULL), '{}')
			FROM distributor.take_arrivals(%d, '%s', %d, %t) LEFT JOIN unnest(ids) r ON true`, class, floor, batch, class == 2)), "|")
		ids, err := idset.Parse(text)
		if err != nil || ids.Len() > 2*batch {
			db.t.Fatalf("a batch of %d is %s: %v", batch, text, err)
		}
		for _, whole := range small {
			if left := whole.Without(ids).Len(); left != 0 && left != whole.Len() {
				db.t.Fatalf("the batch %s splits the transaction %s", ids, whole)
			}
		}
		taken = append(taken, ids)
	}
	if got, want := idset.Union(taken...).String(), idset.Union(small...).String(); got != want {
		db.t.Fatalf("took %s, want %s", got, want)
	}
	queued := idset.Union(large...)
	db.want(`SELECT (SELECT count(*) FROM distributor.arrivals), coalesce(sum(upper(r) - lower(r)), 0), coalesce(range_agg(r), '{}')
		FROM distributor.queue, unnest(pending) r WHERE bulk`, "0|"+strconv.Itoa(queued.Len())+"|"+queued.String())
}

// An id that no range can hold must fail its publisher, and not the node that reads it.
func TestTheLargestIdIsRefused(t *testing.T) {
	db := applied(t)
	for _, count := range []int{1, 20} {
		db.refuses(fmt.Sprintf(`INSERT INTO shop.Order (NotificationId) OVERRIDING SYSTEM VALUE
			SELECT 9223372036854775807 - n FROM generate_series(0, %d) n`, count-1), "out of range")
	}
}

func TestNewRoutinesRenewTheTriggerOfEveryClass(t *testing.T) {
	db := applied(t)
	db.exec(`CREATE OR REPLACE FUNCTION distributor.note_arrival_2() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		DELETE FROM distributor.migrations WHERE name LIKE 'routines/%'`)
	db.exec(migrations.Script())
	db.want(`INSERT INTO shop.News DEFAULT VALUES; SELECT class_id, timed, distributor.ids_of(a) FROM distributor.arrivals a`, "2|t|{[1,2)}")
}

func TestALateTransactionIsTakenApartAndWhole(t *testing.T) {
	db := applied(t)
	const insert = `INSERT INTO shop.Order DEFAULT VALUES;`
	for _, transaction := range []string{insert, insert + insert, insert} {
		db.exec(transaction)
	}
	db.exec(`UPDATE distributor.arrivals a SET committed_at = now() WHERE distributor.ids_of(a) = '{[2,3)}'`)
	db.want(`SELECT ids, committed_at IS NOT NULL FROM distributor.take_arrivals(1, '1', 100, false) ORDER BY 2`, "{[1,2),[4,5)}|f; {[2,4)}|t")
}

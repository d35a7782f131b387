package migrations_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"distributor/internal/idset"
)

// However statements are sized and scattered, each id is taken once, and with its whole transaction.
func TestArrivalsAreTakenInWholeTransactions(t *testing.T) {
	db := applied(t)
	for seed := range 40 {
		rapid.Custom(func(t *rapid.T) bool {
			takeArrivals(t, db)
			return true
		}).Example(seed)
	}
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

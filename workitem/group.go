package workitem

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"distributor/format"
	"distributor/internal/idset"
	"distributor/internal/plan"
)

// largeRow is the size in bytes above which rows get work items of their own.
const largeRow = 16 << 10

// A group is notifications that are routed alike. In a digest class it is one digest.
type group struct {
	ids []int64
	// notBefore is set, and nothing that follows, if SendAfter has not come.
	notBefore time.Time
	channel   string
	// devices is how many devices fit, or -1 if none was looked for.
	devices int
	// deviceName is set only if no such device exists.
	deviceName string
	// url is the address without its query, on a channel where that matters.
	url      string
	rowBytes int
	newest   time.Time
}

// selected is a FROM item that gives, as n, the rows whose ids are in $1.
func selected(class *plan.Class) string {
	return `unnest($1::text::int8multirange) r
		CROSS JOIN LATERAL (SELECT * FROM ` + class.Table + ` WHERE notificationid >= lower(r) AND notificationid < upper(r) OFFSET 0) n`
}

// resolved is like selected, with the
// devices looked up. usual is SQL for the channel of those that name none.
func resolved(class *plan.Class, usual string) string {
	var stored strings.Builder
	for _, column := range class.Stored {
		stored.WriteString(", " + column.SQL)
	}
	return fmt.Sprintf(`(
		SELECT n.notificationid, n._published_at, n.sendafter, n.subscriberid, n.subscriberlocale, n.idempotencykey,
			coalesce(d.device_name, n.devicename) AS devicename,
			coalesce(nullif(n.devicetypename, ''), d.device_type_name) AS devicetypename,
			coalesce(d.device_address, n.deviceaddress) AS deviceaddress,
			coalesce(nullif(n.deliverychannelname, ''), d.channel, %s::text) AS deliverychannelname,
			d.matches AS "devices found" %s
		FROM %s
		LEFT JOIN LATERAL distributor.device_of(n.subscriberid, n.devicename, n.devicetypename, n.deviceaddress, n.deliverychannelname) d ON true
	) n`, usual, stored.String(), selected(class))
}

// rowBytes estimates a row's size without reading values that are stored apart.
func rowBytes(class *plan.Class) string {
	sum := "200"
	for _, column := range class.Stored {
		switch {
		case column.Type == format.JSON || column.SQLType == "xml":
			sum += fmt.Sprintf(" + coalesce(pg_column_size(%[1]s)::bigint * CASE WHEN pg_column_compression(%[1]s) IS NULL THEN 1 ELSE 16 END, 0)", column.SQL)
		case column.Type == format.Binary:
			sum += fmt.Sprintf(" + coalesce(octet_length(%s), 0)::bigint", column.SQL)
		case column.Type == format.Text:
			sum += fmt.Sprintf(" + coalesce(octet_length(%s::text), 0)::bigint", column.SQL)
		default:
			sum += " + 40"
		}
	}
	return sum
}

// routeQuery groups the rows by where they go. Rows that are not due at $4 are
// grouped by quarter second instead. $3 names the channels on which each
// address is a destination.
func routeQuery(class *plan.Class) string {
	channel := "n.deliverychannelname"
	var apart []string
	switch {
	case class.Digest:
		channel = "lower(n.deliverychannelname)"
		apart = []string{"n.subscriberid", "n.deviceaddress", "n.devicetypename", "n.subscriberlocale"}
		for _, column := range slices.Concat(class.Stored, class.Computed) {
			if column.Grouping {
				apart = append(apart, column.SQL+"::text")
			}
		}
	case class.BatchSize == 0:
		// A few large rows must not make every work item small.
		apart = []string{fmt.Sprint(rowBytes(class), " > ", largeRow)}
	}
	for i, key := range apart {
		apart[i] = fmt.Sprintf(", CASE WHEN n.sendafter > $4 THEN NULL ELSE %s END", key)
	}
	return fmt.Sprintf(`SELECT %s, coalesce(n."devices found", -1),
			CASE WHEN n."devices found" = 0 THEN n.devicename END,
			CASE WHEN $3::text[] <> '{}' AND lower(n.deliverychannelname) = ANY ($3) AND (n.sendafter > $4) IS NOT TRUE
				THEN split_part(n.deviceaddress, '?', 1) END,
			array_agg(n.notificationid), least(max(%s), 1 << 30), least(max(greatest(n._published_at, n.sendafter)), $4),
			max(least(n.sendafter, '9999-01-01')) FILTER (WHERE n.sendafter > $4)
		FROM %s
		GROUP BY 1, 2, 3, 4, CASE WHEN n.sendafter > $4 THEN date_bin('250 ms', least(n.sendafter, '9999-01-01') - interval '1 us', '2000-01-01Z') END %s`,
		channel, rowBytes(class), resolved(class, "$2"), strings.Join(apart, ""))
}

// groups runs the route query. A computed DigestGrouping field can fail for a
// row; such rows are found, and fail alone.
func (b *batcher) groups(ctx context.Context, ids idset.Set) ([]group, error) {
	onlyChannel := b.Class.DefaultChannel()
	byAddress := []string{}
	for _, route := range b.Class.Routes {
		if route.Channel.Destination == "" {
			byAddress = append(byAddress, strings.ToLower(route.Channel.Name))
		}
	}
	if b.anyChannel {
		onlyChannel = b.Class.Routes[0].Channel.Name
	}
	if whole, ok, err := b.oneGroup(ctx, ids, onlyChannel, byAddress); ok || err != nil {
		return []group{whole}, err
	}
	query := b.Class.RouteQuery.SQL(func() string { return routeQuery(b.Class) })
	// The planner cannot know that most rows fall in a few groups.
	b.tx.Queue(`SET LOCAL enable_sort = off`)

	var groups []group
	queue := func(ids idset.Set) {
		b.tx.Queue(query, ids.String(), onlyChannel, byAddress, b.now).Query(func(rows pgx.Rows) (err error) {
			groups, err = pgx.CollectRows(rows, scanGroup)
			return err
		})
	}
	if !b.Class.Digest {
		queue(ids)
		err := b.tx.Flush(ctx)
		return groups, err
	}
	try := func(ids idset.Set) error { return b.tx.Try(ctx, func() { queue(ids) }) }
	failures, err := isolate(ids, try)
	if err == nil && len(failures) > 0 {
		var bad []idset.Set
		for _, failure := range failures {
			bad = append(bad, failure.IDs)
		}
		b.result.Unroutable = append(b.result.Unroutable, failures...)
		err = try(ids.Without(idset.Union(bad...)))
	}
	return groups, err
}

// oneGroupQuery counts the rows that are due and go where the row $2 does.
func oneGroupQuery(class *plan.Class) string {
	return fmt.Sprintf(`WITH first AS MATERIALIZED (SELECT coalesce(deliverychannelname, '') AS channel FROM %s WHERE notificationid = $2)
		SELECT (SELECT channel FROM first), count(*), coalesce(least(max(%s), 1 << 30), 0), least(max(n._published_at), $3) FROM %s
		WHERE coalesce(n.deliverychannelname, '') = (SELECT channel FROM first)
		  AND n.sendafter IS NULL AND (n.subscriberid IS NULL OR n.deviceaddress <> '')`, class.Table, rowBytes(class), selected(class))
}

// oneGroup reports whether a large batch is all one group, as most are. That
// takes a third of the time of grouping it.
func (b *batcher) oneGroup(ctx context.Context, ids idset.Set, usual string, byAddress []string) (whole group, ok bool, err error) {
	const worthTrying = 50
	if b.Class.Digest || ids.Len() < worthTrying || len(byAddress) == len(b.Class.Routes) {
		return whole, false, nil
	}
	var count int
	query := b.Class.OneGroupQuery.SQL(func() string { return oneGroupQuery(b.Class) })
	b.tx.Queue(query, ids.String(), ids[0].Lo, b.now).QueryRow(func(row pgx.Row) error {
		return row.Scan(orEmpty{&whole.channel}, &count, &whole.rowBytes, &whole.newest)
	})
	err = b.tx.Flush(ctx)
	whole.channel, whole.devices = cmp.Or(whole.channel, usual), -1
	if err != nil || count != ids.Len() || whole.rowBytes > largeRow || slices.Contains(byAddress, strings.ToLower(whole.channel)) {
		return whole, false, err
	}
	whole.ids = slices.AppendSeq(make([]int64, 0, count), ids.All())
	return whole, true, nil
}

func scanGroup(row pgx.CollectableRow) (g group, err error) {
	err = row.Scan(&g.channel, &g.devices, orEmpty{&g.deviceName}, orEmpty{&g.url}, &g.ids, &g.rowBytes, &g.newest, orZero{&g.notBefore})
	slices.Sort(g.ids)
	return g, err
}

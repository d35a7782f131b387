package workitem

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"distributor/internal/idset"
	"distributor/internal/pgdb"
	"distributor/internal/plan"
)

// A Single is a publisher's word that it committed a notification on its own.
type Single struct {
	// Class and ID name the notification, and XID the transaction.
	Class int32
	ID    int64
	XID   uint64
	// heardOn is awake already, which another connection would not be.
	heardOn pgdb.Session
}

const claimSingleQuery = `WITH taken AS (
		DELETE FROM distributor.arrivals a
		WHERE distributor.try_lock_class($3) AND class_id = $3 AND xid = $4 AND size = 1 AND bound = $5::bigint + 1
		  AND NOT EXISTS (SELECT FROM distributor.arrivals WHERE class_id = $3 AND xid = $4 OFFSET 1)
		RETURNING distributor.ids_of(a) AS ids, committed_at)
	INSERT INTO distributor.queue (class_id, channel, destination, batch_id, pending, size, age_from, newest_at, node_id, lease, claims, claimed_at)
	SELECT $3, $6, $7, nextval('distributor.batch_ids'), ids, 1, committed_at, distributor.now(), $1, $2, 1, distributor.now() FROM taken
	RETURNING id, batch_id, age_from, due_at`

// parseSingle reads the payload "class xid id".
func parseSingle(payload string) (single Single, ok bool) {
	class, rest, _ := strings.Cut(payload, " ")
	xid, id, _ := strings.Cut(rest, " ")
	classID, classErr := strconv.ParseInt(class, 10, 32)
	transaction, xidErr := strconv.ParseUint(xid, 10, 64)
	notification, idErr := strconv.ParseInt(id, 10, 64)
	return Single{Class: int32(classID), ID: notification, XID: transaction}, cmp.Or(classErr, xidErr, idErr) == nil
}

// ClaimSingle batches, leases and reads a lone notification in one round trip,
// which is what keeps the delay short on an idle node. The route is a guess: if
// it is wrong, or the notification is not due, the item stays [Item.Unconfirmed].
// It is nil if the arrival has gone or is not alone.
func (s *Store) ClaimSingle(ctx context.Context, single Single, route *plan.Route) (item *Item, err error) {
	lease, ids := rand.Int64(), idset.Of(single.ID)
	claimed := &Item{
		Line: Line{Class: single.Class, Channel: route.Channel.Name}, Route: route, Destination: route.Channel.Destination,
		Pending: ids, lease: lease, saved: savedState{pending: ids},
	}
	var count int
	defer func() { s.held.settle(lease, count, err) }()

	var rows []Row
	err = transact(ctx, single.heardOn, briefly, func(_ context.Context, tx *pgdb.Tx) error {
		tx.Queue(claimSingleQuery, s.node.ID, lease, single.Class, single.XID, single.ID, route.Channel.Name, claimed.Destination).Query(func(result pgx.Rows) error {
			_, err := pgx.ForEachRow(result, []any{&claimed.ID, &claimed.Batch, orZero{&claimed.AgeFrom}, &claimed.DueAt}, func() error {
				count++
				return nil
			})
			return err
		})
		tx.Queue(loadQuery(route), loadArguments(route, ids, route.Class.DefaultChannel())...).Query(func(result pgx.Rows) (err error) {
			rows, err = appendRows(make([]Row, 0, 1), route, result)
			return err
		})
		return nil
	})
	if err != nil || count == 0 {
		return nil, err
	}

	item = claimed
	item.Rows, item.NewestAt = rows, item.DueAt
	for i := range rows {
		row := &rows[i]
		if !strings.EqualFold(row.DeliveryChannelName, route.Channel.Name) || row.DueAt.After(item.NewestAt) {
			continue
		}
		item.RowBytes = 200
		item.Destination = cmp.Or(item.Destination, route.Channel.DestinationOf(row.DeviceAddress))
		for _, value := range row.Values {
			item.RowBytes += 40 + len(value.Text)
		}
	}
	return item, nil
}

// Unconfirmed reports whether the item's route is a guess that no row has borne
// out, so that it must be routed and not sent. Every other item has a row size,
// which is how a node can tell one that its first holder left behind.
func (item *Item) Unconfirmed() bool { return item.RowBytes == 0 }

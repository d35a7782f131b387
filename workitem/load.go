package workitem

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"distributor/format"
	"distributor/internal/idset"
	"distributor/internal/pgdb"
	"distributor/internal/plan"
	"distributor/protocol"
)

// A Row is a notification as it stands at this attempt.
type Row struct {
	format.Notification
	// PublishedAt is when it was inserted, and DueAt that or its SendAfter.
	PublishedAt, DueAt time.Time
	// Address is its To field if the class has one, else its DeviceAddress.
	Address string
	// Fields are the other protocol fields.
	Fields protocol.Fields
	// Secrets are those of its device.
	Secrets []string
	// Obstacle says why it cannot simply be sent.
	Obstacle Obstacle
	// LookedUp says that it names a subscriber instead of an address.
	LookedUp bool
	// Problem goes with Unevaluable.
	Problem string
}

// An Obstacle keeps a notification from being sent.
type Obstacle byte

// The obstacles. Unroutable means that its device has gone or is ambiguous.
const (
	None        Obstacle = 0
	Paused      Obstacle = 'p'
	Suppressed  Obstacle = 's'
	Unroutable  Obstacle = 'u'
	Unevaluable Obstacle = 'e'
)

// loadQuery reads rows for one route. Everything but the id, two times and
// binary fields comes as text. The uncorrelated EXISTS run once, and spare each
// row a look at a table that is usually empty.
func loadQuery(route *plan.Route) string {
	return route.LoadQuery.SQL(func() string { return writeLoadQuery(route) })
}

func writeLoadQuery(route *plan.Route) string {
	address, to := "n.deviceaddress", "NULL"
	if route.To != nil {
		address = route.To.SQL + "::text"
		to = address
	}
	var values strings.Builder
	for _, column := range slices.Concat(route.Class.Stored, route.Class.Computed, route.Fields) {
		values.WriteString(", " + column.SQL)
		if column.Type != format.Binary {
			values.WriteString("::text")
		}
	}
	return fmt.Sprintf(`SELECT n.notificationid, n._published_at, CASE WHEN n.sendafter > n._published_at THEN n.sendafter END,
		CASE
			WHEN EXISTS (SELECT FROM distributor.pauses) AND EXISTS (SELECT FROM distributor.pauses p
				WHERE distributor.pause_covers(p, $3, $4, $2, n.notificationid, n.subscriberid, %[1]s, n._published_at)) THEN 'p'
			WHEN n."devices found" > 1 OR (n."devices found" = 0 AND n.devicename <> '') THEN 'u'
			WHEN EXISTS (SELECT FROM distributor.suppressions) AND EXISTS (SELECT FROM distributor.suppressions s
				WHERE distributor.address_key(s.address) = distributor.address_key(%[1]s) AND lower(s.channel) = lower($2) OFFSET 0) THEN 's'
		END,
		CASE WHEN n."devices found" IS NULL THEN NULL WHEN EXISTS (SELECT FROM distributor.device_secrets) THEN coalesce(
			(SELECT to_json(s.secrets)::text FROM distributor.device_secrets s WHERE s.subscriber_id = n.subscriberid AND s.device_name = n.devicename), '')
			ELSE '' END,
		n.subscriberid, n.devicename, n.devicetypename, n.deviceaddress, n.deliverychannelname, n.subscriberlocale, n.idempotencykey,
		n.sendafter::text, %[2]s::text %[3]s
		FROM %[4]s`, address, to, values.String(), resolved(route.Class, "$5"))
}

// loadArguments go with loadQuery. usual is the channel of rows that name none.
func loadArguments(route *plan.Route, ids idset.Set, usual string) []any {
	return []any{ids.String(), route.Channel.Name, route.Class.Application.Name, route.Class.Name, usual}
}

// The columns of loadQuery.
const (
	colID = iota
	colPublishedAt
	colDueAt
	colObstacle
	colSecrets
	colSubscriber
	colDeviceName
	colDeviceType
	colDeviceAddress
	colChannel
	colLocale
	colKey
	colSendAfter
	colTo
	colValues
)

// read reads the rows that exist of the given ids, in id order, through query.
// A row whose expressions fail comes back as Unevaluable, and spoils no other.
func read(route *plan.Route, ids idset.Set, query func(sql string, arguments []any, read func(pgx.Rows) error) error) ([]Row, error) {
	sql := loadQuery(route)
	rows := make([]Row, 0, ids.Len())
	failures, err := isolate(ids, func(ids idset.Set) error {
		before := len(rows)
		err := query(sql, loadArguments(route, ids, route.Channel.Name), func(result pgx.Rows) (err error) {
			rows, err = appendRows(rows, route, result)
			return err
		})
		if err != nil {
			rows = rows[:before]
		}
		return err
	})
	for _, failure := range failures {
		rows = append(rows, Row{Notification: format.Notification{ID: failure.IDs[0].Lo}, Obstacle: Unevaluable, Problem: failure.Reason})
	}
	for i := 1; i < len(rows); i++ {
		if rows[i].ID < rows[i-1].ID {
			slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(a.ID, b.ID) })
			break
		}
	}
	return rows, err
}

// appendRows decodes the result with one allocation for each row's text.
func appendRows(rows []Row, route *plan.Route, result pgx.Rows) ([]Row, error) {
	columns := slices.Concat(route.Class.Stored, route.Class.Computed)
	room := cap(rows) - len(rows)
	values := make([]format.Value, 0, min(room, 256)*len(columns))
	fields := make(protocol.Fields, 0, min(room, 256)*len(route.Fields))
	cells := make([]string, colValues+len(columns)+len(route.Fields))

	for result.Next() {
		raw := result.RawValues()
		text := join(raw[colSubscriber:])
		for i := colSubscriber; i < len(raw); i++ {
			cells[i], text = text[:len(raw[i])], text[len(raw[i]):]
		}

		rows = append(rows, Row{
			Notification: format.Notification{
				ID:           int64(binary.BigEndian.Uint64(raw[colID])),
				SubscriberID: cells[colSubscriber], DeviceName: cells[colDeviceName], DeviceTypeName: cells[colDeviceType],
				DeviceAddress: cells[colDeviceAddress], DeliveryChannelName: cells[colChannel],
				SubscriberLocale: cells[colLocale], IdempotencyKey: cells[colKey],
			},
			PublishedAt: timestamp(raw[colPublishedAt]),
			Address:     cells[colDeviceAddress],
			LookedUp:    raw[colSecrets] != nil,
		})
		row := &rows[len(rows)-1]
		if row.DueAt = row.PublishedAt; raw[colDueAt] != nil {
			row.DueAt = timestamp(raw[colDueAt])
		}
		if raw[colSendAfter] != nil {
			row.SendAfter = format.Value{Type: format.TimestampTZ, Text: cells[colSendAfter]}
		}
		if raw[colObstacle] != nil {
			row.Obstacle = Obstacle(raw[colObstacle][0])
		}
		if route.To != nil {
			row.Address = cells[colTo]
		}
		if len(raw[colSecrets]) > 0 {
			if err := json.Unmarshal(raw[colSecrets], &row.Secrets); err != nil {
				return rows, fmt.Errorf("reading a device's secrets: %w", err)
			}
		}

		if cap(values)-len(values) < len(columns) || cap(fields)-len(fields) < len(route.Fields) {
			values, fields = make([]format.Value, 0, 256*len(columns)), make(protocol.Fields, 0, 256*len(route.Fields))
		}
		for i, column := range columns {
			value := format.Value{Type: column.Type, Text: cells[colValues+i]}
			if raw[colValues+i] == nil {
				value.Type = format.Null
			} else if column.Type == format.Boolean {
				value.Text = value.Text[:1]
			}
			values = append(values, value)
		}
		for i, column := range route.Fields {
			if at := colValues + len(columns) + i; raw[at] != nil {
				fields = append(fields, protocol.Field{Name: column.Name, Value: cells[at]})
			}
		}
		row.Values, values = slices.Clip(values), values[len(values):]
		row.Fields, fields = slices.Clip(fields), fields[len(fields):]
	}
	return rows, result.Err()
}

func join(cells [][]byte) string {
	var size int
	for _, cell := range cells {
		size += len(cell)
	}
	var text strings.Builder
	text.Grow(size)
	for _, cell := range cells {
		text.Write(cell)
	}
	return text.String()
}

// timestamp decodes Postgres's binary form: microseconds since 2000.
func timestamp(raw []byte) time.Time {
	const unixMicrosecondsAt2000 = 946_684_800_000_000
	return time.UnixMicro(int64(binary.BigEndian.Uint64(raw)) + unixMicrosecondsAt2000)
}

// Small loads for one route share a query, so that a thousand work items of one
// notification each do not cost a thousand round trips.
type loadGroups struct {
	mu sync.Mutex
	// latest is the last group of each route that has one open or running.
	latest map[*plan.Route]*loadGroup
}

type loadGroup struct {
	sets    []idset.Set
	size    int
	started bool
	done    chan struct{}
	rows    []Row
	err     error
}

const (
	groupRows = 500
	// groupWait is the longest that a group waits for the one before it.
	groupWait = 5 * time.Millisecond
)

// Load reads the rows that exist of the given ids, in id order.
func (s *Store) Load(ctx context.Context, route *plan.Route, ids idset.Set) ([]Row, error) {
	size := ids.Len()
	if size > groupRows/4 {
		return s.read(ctx, route, ids)
	}

	s.loads.mu.Lock()
	g := s.loads.latest[route]
	if g == nil || g.started || g.size >= groupRows {
		previous := g
		g = &loadGroup{done: make(chan struct{})}
		if s.loads.latest == nil {
			s.loads.latest = map[*plan.Route]*loadGroup{}
		}
		s.loads.latest[route] = g
		go s.runGroup(context.WithoutCancel(ctx), route, g, previous)
	}
	g.sets, g.size = append(g.sets, ids), g.size+size
	s.loads.mu.Unlock()

	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-g.done:
	}
	if len(g.sets) == 1 {
		return g.rows, g.err
	}
	rows := make([]Row, 0, size)
	for id := range ids.All() {
		if i, found := slices.BinarySearchFunc(g.rows, id, func(r Row, id int64) int { return cmp.Compare(r.ID, id) }); found {
			rows = append(rows, g.rows[i])
		}
	}
	return rows, g.err
}

func (s *Store) runGroup(ctx context.Context, route *plan.Route, g, previous *loadGroup) {
	if previous != nil {
		select {
		case <-previous.done:
		case <-time.After(groupWait):
		}
	}
	s.loads.mu.Lock()
	g.started = true
	s.loads.mu.Unlock()

	g.rows, g.err = s.read(ctx, route, idset.Union(g.sets...))

	s.loads.mu.Lock()
	if s.loads.latest[route] == g {
		delete(s.loads.latest, route)
	}
	s.loads.mu.Unlock()
	close(g.done)
}

func (s *Store) read(ctx context.Context, route *plan.Route, ids idset.Set) ([]Row, error) {
	return read(route, ids, func(sql string, arguments []any, read func(pgx.Rows) error) error {
		return transact(ctx, s.work, 6*briefly, func(_ context.Context, tx *pgdb.Tx) error {
			tx.Queue(sql, arguments...).Query(read)
			return nil
		})
	})
}

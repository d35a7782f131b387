package main

import (
	"fmt"
	"time"
)

// side is who does the sending.
type side string

const (
	ours    side = "ours"
	rival   side = "river"
	ceiling side = "ceiling"
	plain   side = "plain" // stores the rows in an ordinary table, and sends nothing
)

var (
	allSides    = []side{ours, rival, ceiling, plain}
	sending     = []side{ours, rival, ceiling}
	withRiver   = []side{ours, rival}
	withCeiling = []side{ours, ceiling}
	oursAlone   = []side{ours}
)

type group string

const (
	table group = "table"
	long  group = "long"
	sweep group = "sweep" // run at its size and at ten times it
)

// protocol is a ProtocolName.
type protocol string

const (
	webhook protocol = "Webhook"
	mail    protocol = "SMTP"
	file    protocol = "File"
)

// scenario is what is sent, and where to.
type scenario struct {
	protocol    protocol // empty if the measure needs no database, node or receiver
	connections int
	payload     payload
	publish     publisher
	columns     []column      // built-in columns to fill, beside the payload's
	roundTrip   time.Duration // added between sender and receiver
	tls         bool
	origins     int  // how many ports receive, if rows carry their own URL
	failHalf    bool // the receiver answers 500 to the first attempt at each odd id
	nodes       int  // beyond the first
	classes     int  // beyond the first
	xslt        bool
	cooldown    time.Duration // River's fetch cooldown, if not 2 ms

	// XML to add to the class, to its protocol and to the application.
	classXML, protocolXML, applicationXML string
}

type workload struct {
	name, title string
	group       group
	size        int // notifications; seconds for idle and soak
	sides       []side
	measure     func(*trial) ([]figure, error)
	targets     []target
	scenario
}

// target is what one figure should reach.
type target struct {
	figure, text string
	needsRiver   bool
	met          func(ours, river float64) bool
}

func timesRiver(factor float64) target {
	return target{rateFigure, fmt.Sprintf("%g× River", factor), true, func(o, r float64) bool { return o >= factor*r }}
}

func belowRiver(figure string) target {
	return target{figure, "below River", true, func(o, r float64) bool { return o < r }}
}

func under(figure string, limit float64) target {
	return target{figure, fmt.Sprintf("under %g", limit), false, func(o, _ float64) bool { return o < limit }}
}

var (
	tenthOfRiversWAL = target{walFigure, "0.1× River", true, func(o, r float64) bool { return o <= r/10 }}
	steady           = target{soakFigure, "90 or more", false, func(o, _ float64) bool { return o >= 90 }}
	atScale          = []target{under(memoryFigure, 80), under(oneStatusFigure, 20), under(explainFigure, 20), under(statusFigure, 200)}
)

// oneAttemptEach never aborts, since overlapping sends can finish in long runs of failures.
const oneAttemptEach = "<ProtocolExecutionSettings><RetrySchedule/><FailuresBeforeAbort>0</FailuresBeforeAbort></ProtocolExecutionSettings>"

var (
	hooks = scenario{protocol: webhook, connections: 64, payload: orders, publish: inChunks}
	mails = scenario{protocol: mail, connections: 32, payload: orders, publish: inChunks, columns: []column{mailbox}}
	files = scenario{protocol: file, connections: 1, payload: orders, publish: inChunks}

	oneStatement = hooks.with(func(s *scenario) { s.publish = insertSelect })
	singleRows   = hooks.with(func(s *scenario) { s.publish, s.cooldown = rowByRow, 100*time.Millisecond })
	halfFailing  = hooks.with(func(s *scenario) { s.failHalf, s.protocolXML = true, oneAttemptEach })
)

func (s scenario) with(change func(*scenario)) scenario {
	change(&s)
	return s
}

func (s scenario) carrying(p payload) scenario {
	return s.with(func(s *scenario) { s.payload = p })
}

func (s scenario) publishedBy(p publisher) scenario {
	return s.with(func(s *scenario) { s.publish = p })
}

func (s scenario) filling(columns ...column) scenario {
	return s.with(func(s *scenario) { s.columns = columns })
}

// path is a workload of the sweep that is measured as a rate.
func path(name, title string, size int, s scenario) workload {
	return workload{name, title, sweep, size, withCeiling, measureRate, nil, s}
}

// heavyPath is a path whose rows are dear to publish, so that is also timed alone.
func heavyPath(name, title string, size int, s scenario) workload {
	w := path(name, title, size, s)
	w.sides = []side{ours, ceiling, plain}
	return w
}

// rivalledPath is a heavy path that River runs too, since it can fall behind River's plain webhooks.
func rivalledPath(name, title string, size int, s scenario) workload {
	w := path(name, title, size, s)
	w.sides = allSides
	return w
}

func slowReceiver(nodes int) workload {
	return path(fmt.Sprintf("nodes-%d", nodes), fmt.Sprintf("%d × 10 connections to a receiver 20 ms away", nodes), 500*nodes,
		hooks.with(func(s *scenario) { s.nodes, s.connections, s.roundTrip = nodes-1, 10, 20*time.Millisecond }))
}

var workloads = []workload{
	{"webhook", "Bulk signed webhooks", table, 200_000, sending, measureRate, []target{timesRiver(5), tenthOfRiversWAL}, hooks},
	{"mail", "Bulk mail, 1 KB from a template", table, 200_000, sending, measureRate, []target{timesRiver(6), tenthOfRiversWAL}, mails},
	{"relay", "Mail to a relay 20 ms away", table, 3_000, sending, measureRate, []target{timesRiver(3.5)},
		mails.with(func(s *scenario) { s.connections, s.roundTrip = 10, 20*time.Millisecond })},
	{"file", "Bulk to a file (River: empty job)", table, 300_000, allSides, measureRate, []target{timesRiver(10), tenthOfRiversWAL}, files},
	{"single", "One row per transaction, 8 writers", table, 40_000, allSides, measureRate, []target{timesRiver(2.5)}, singleRows},
	{"single-expiring", "The same, with an ExpirationAge", table, 40_000, withRiver, measureRate, nil,
		singleRows.with(func(s *scenario) { s.classXML = "<ExpirationAge>PT1H</ExpirationAge>" })},
	{"latency", "Commit to receiver when idle", table, 500, withRiver, measureIdleLatency, []target{belowRiver(medianFigure), belowRiver(p99Figure)}, hooks},
	{"latency-busy", "Commit to receiver beside a bulk send", table, 1_000_000, oursAlone, measureBusyLatency, []target{under(p99Figure, 100)},
		oneStatement.with(func(s *scenario) { s.classes = 1 })},
	{"million", "One INSERT … SELECT", table, 1_000_000, oursAlone, measureAtScale, atScale, oneStatement},
	{"xslt", "XSLT, a 1 KB mail (size in ms)", table, 2_000, oursAlone, measureXSLT,
		[]target{{libxsltFigure, "4 or more", false, func(o, _ float64) bool { return o >= 4 }}}, scenario{}},
	{"idle", "Idle, 50 classes (size in seconds)", table, 30, oursAlone, measureIdleCPU, []target{under(cpuFigure, 1)},
		hooks.with(func(s *scenario) { s.classes = 49 })},

	{"ten-million", "One INSERT … SELECT", long, 10_000_000, oursAlone, measureAtScale, atScale, oneStatement},
	{"soak", "Old snapshot open (size in seconds)", long, 600, oursAlone, measureSoak, []target{steady}, hooks},

	path("plain", "Webhooks", 20_000, hooks),
	heavyPath("wide", "Webhooks, 60 fields", 5_000, hooks.carrying(wideRows)),
	rivalledPath("long-text", "Webhooks, 8 KB of text", 2_000, hooks.carrying(longText)),
	path("non-ascii", "Webhooks, non-ASCII", 10_000, hooks.carrying(nonASCII)),
	rivalledPath("huge", "Webhooks, 100 KB", 300, hooks.carrying(hugeText)),
	heavyPath("mail-wide", "Mail, 60 fields", 5_000, mails.carrying(wideRows)),
	rivalledPath("mail-long-text", "Mail, 8 KB of text", 2_000, mails.carrying(longText)),
	path("mail-non-ascii", "Mail, non-ASCII", 10_000, mails.carrying(nonASCII)),
	rivalledPath("mail-huge", "Mail, 100 KB", 300, mails.carrying(hugeText)),
	path("mail-xslt", "Mail from a stylesheet", 10_000, mails.with(func(s *scenario) { s.xslt = true })),
	heavyPath("file-wide", "File, 60 fields", 5_000, files.carrying(wideRows)),
	rivalledPath("file-huge", "File, 100 KB", 300, files.carrying(hugeText)),
	path("small-transactions", "Transactions of 20 rows, 8 writers", 20_000, hooks.publishedBy(inTwenties)),
	rivalledPath("http-single", "HTTP publishing, one a request, 8 clients", 2_000, singleRows.publishedBy(overHTTP(1, writers))),
	rivalledPath("http-many", "HTTP publishing, one a request, 64 clients", 5_000, singleRows.publishedBy(overHTTP(1, 64))),
	path("http-bulk", "HTTP publishing, 1,000 a request", 20_000, hooks.publishedBy(overHTTP(1000, 1))),
	path("send-jsonl", "send, JSON Lines", 20_000, hooks.publishedBy(sendCommand("jsonl"))),
	path("send-csv", "send, CSV", 20_000, hooks.publishedBy(sendCommand("csv"))),
	path("idempotency", "Idempotency keys", 20_000, hooks.filling(idempotencyKey)),
	path("send-after", "SendAfter, up to 100 ms ahead", 20_000, hooks.filling(sendAfter)),
	{"devices", "Mail by device look-up", sweep, 20_000, withCeiling, measureDevices, nil, mails.filling(subscriber(1))},
	path("digest", "Digests of 10, closed every second", 50_000, hooks.filling(subscriber(10)).with(func(s *scenario) {
		s.classXML = "<DigestDelivery>true</DigestDelivery>"
		s.applicationXML = "<QuantumDuration>PT1S</QuantumDuration>"
	})),
	path("multicast", "Multicast mail", 20_000, mails.carrying(sameOrder).with(func(s *scenario) {
		s.classXML = "<MulticastDelivery>true</MulticastDelivery>"
	})),
	path("https", "Webhooks over TLS", 20_000, hooks.with(func(s *scenario) { s.tls = true })),
	path("smtps", "Mail over TLS", 20_000, mails.with(func(s *scenario) { s.tls = true })),
	path("destinations", "10,000 webhook URLs on 50 origins", 10_000, hooks.filling(partnerURL).with(func(s *scenario) {
		s.origins, s.connections = 50, 8
	})),
	{"half-fail", "Half of the sends fail", sweep, 10_000, withCeiling, measureHalfFailing, nil, halfFailing},
	{"replay", "Replay of the failed half", sweep, 10_000, withCeiling, measureReplay, nil, halfFailing},
	{"vacuum", "Vacuum", sweep, 50_000, oursAlone, measureVacuum, nil, files},
	{"diagnostics", "Diagnostics, half failed", sweep, 10_000, oursAlone, measureDiagnostics, nil, halfFailing},
	slowReceiver(1), slowReceiver(2), slowReceiver(3), slowReceiver(4),
}

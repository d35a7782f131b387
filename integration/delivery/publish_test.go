package delivery

import (
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	h "distributor/integration/harness"
	"distributor/internal/mailsink"
)

func TestWhatCommitsIsDeliveredAndNothingElse(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{})
	w.Start()
	w.Psql(`
INSERT INTO APP.NOTE (n) VALUES (1) RETURNING NotificationId;
INSERT INTO app.Note (N) SELECT generate_series(2, 3);
INSERT INTO app.Note (N) SELECT -1 WHERE false;
COPY app.Note (N) FROM STDIN;
4
5
\.
BEGIN; INSERT INTO app.Note (N) VALUES (-2); ROLLBACK;
BEGIN;
INSERT INTO app.Note (N) VALUES (6);
SAVEPOINT undone; INSERT INTO app.Note (N) VALUES (-3); ROLLBACK TO undone;
SAVEPOINT kept; INSERT INTO app.Note (N) VALUES (7); RELEASE kept;
COMMIT;
BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO app.Note (N) VALUES (8); COMMIT;
CREATE TABLE orders (id int);
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO app.Note (N) VALUES (NEW.id); RETURN NULL; END $$;
CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce();
INSERT INTO orders VALUES (9), (10);
SET session_replication_role = replica;
INSERT INTO app.Note (N) VALUES (11);
`)
	w.AwaitStatuses(h.Counts{"delivered": 11})
	equal(t, "sent", slices.Sorted(slices.Values(r.Ns())), []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
}

func TestLateCommitIsDeliveredAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{})
	w.Start()
	commit := begin(w, `INSERT INTO app.Note (N) VALUES (1)`)
	for n := 2; n <= 4; n++ {
		publish(w, n, n)
		w.AwaitStatuses(h.Counts{"delivered": n - 1})
	}
	commit()
	w.AwaitStatuses(h.Counts{"delivered": 4})
	equal(t, "sent", r.Ns(), []int{2, 3, 4, 1})
}

func TestPreparedTransactions(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{})
	w.Start()
	w.Psql(`SET distributor.notify = off;
		BEGIN; INSERT INTO app.Note (N) VALUES (1); PREPARE TRANSACTION 'kept';
		BEGIN; INSERT INTO app.Note (N) VALUES (-1); PREPARE TRANSACTION 'undone';`)
	publish(w, 2, 2)
	w.AwaitStatuses(h.Counts{"delivered": 1})
	w.Psql(`COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'undone';`)
	w.AwaitStatuses(h.Counts{"delivered": 2})
	equal(t, "sent", r.Ns(), []int{2, 1})
}

func TestDeviceLookUp(t *testing.T) {
	t.Parallel()
	relay := h.NewRelay(t, mailsink.Options{})
	w := define(t, h.Definition{Channels: []h.Channel{h.SMTP(relay.Address(), serial), h.File("out.jsonl")}, Classes: []h.Class{{}}})
	w.Exec(`INSERT INTO distributor.subscriber_devices VALUES
		('ada', 'home', 'Mail', 'ada@example.com', 'Mail'), ('lost', 'home', 'Mail', 'lost@example.com', 'Pigeon'),
		('grace', 'home', 'Mail', 'home@example.com', 'Mail'), ('grace', 'log', 'Ledger', 'shelf', 'Archive');
	INSERT INTO app.Note (SubscriberId, DeviceName) VALUES
		('ada', NULL), ('grace', 'home'), ('grace', 'log'), ('grace', NULL), ('grace', 'boat'), ('nobody', NULL), ('lost', NULL), (NULL, NULL);
	INSERT INTO app.Note (SubscriberId, DeliveryChannelName, DeviceAddress) VALUES ('ada', 'Mail', 'direct@example.com'), (NULL, 'Archive', NULL)`)
	w.RunUntilIdle()
	equal(t, "deliveries", h.Column[string](w, `SELECT concat_ws(' ', notification_id, channel, device_address) FROM distributor.notifications
		WHERE status = 'delivered' ORDER BY notification_id`),
		[]string{"1 Mail ada@example.com", "2 Mail home@example.com", "3 Archive shelf", "9 Mail direct@example.com", "10 Archive"})
	statuses(w, h.Counts{"delivered": 5, "failed": 5})
	for id, reason := range map[int]string{4: "DeviceName", 5: "boat", 6: "no device", 7: "Pigeon", 8: "DeliveryChannelName"} {
		contains(t, "the reason", lastError(w, id), reason)
	}
	equal(t, "mails", relay.Count(), 3)
	contains(t, "the record", w.Read("out.jsonl"), "Ledger")
}

func TestDeviceURLAndSecretsAreReadAtEachAttempt(t *testing.T) {
	t.Parallel()
	const oldSecret, newSecret = "whsec_b2xkLXNlY3JldC1vbGQtc2VjcmV0LW9sZC1zZWNyZXQ=", "whsec_bmV3LXNlY3JldC1uZXctc2VjcmV0LW5ldy1zZWNyZXQ="
	before, after := h.NewReceiver(t, h.Always(500)), h.NewReceiver(t, nil)
	w := setup(t, h.Webhook(""), h.Class{Settings: quarterHalfHour})
	w.Exec(`INSERT INTO distributor.subscriber_devices VALUES ('acme', 'orders', 'Webhook', $1, 'Hook')`, before.URL)
	w.Exec(`SELECT distributor.set_device_secrets('acme', 'orders', ARRAY[$1])`, oldSecret)
	w.Exec(`INSERT INTO app.Note (SubscriberId, N) VALUES ('acme', 1)`)
	w.Start()
	w.AwaitStatuses(h.Counts{"retrying": 1})
	w.Settle()
	w.Exec(`UPDATE distributor.subscriber_devices SET device_address = $1`, after.URL)
	w.Exec(`SELECT distributor.set_device_secrets('acme', 'orders', ARRAY[$1])`, newSecret)
	w.SetClock(one.Add(20 * time.Minute))
	w.AwaitStatuses(h.Counts{"delivered": 1})

	first, second := before.Requests()[0], after.Requests()[0]
	equal(t, "the message id", second.ID, first.ID)
	for secret, request := range map[string]h.Request{oldSecret: first, newSecret: second} {
		verifier, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			t.Fatal(err)
		}
		if err := verifier.VerifyIgnoringTimestamp([]byte(request.Body), request.Header); err != nil {
			t.Errorf("the signature by %s: %v", secret, err)
		}
	}
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL, serial), h.Class{})
	w.Exec(`INSERT INTO app.Note (N, IdempotencyKey) VALUES (1, 'a'), (2, NULL), (-1, 'a'), (3, NULL) ON CONFLICT DO NOTHING`)
	w.RunUntilIdle()
	w.Exec(`INSERT INTO app.Note (N, IdempotencyKey) VALUES (4, 'b'), (-2, 'a'), (5, 'c') ON CONFLICT (IdempotencyKey) DO NOTHING`)
	if _, err := w.DB.Exec(t.Context(), `INSERT INTO app.Note (N, IdempotencyKey) VALUES (-3, 'a')`); err == nil {
		t.Error("a repeated key was stored")
	}
	w.RunUntilIdle()
	equal(t, "sent", r.Ns(), []int{1, 2, 3, 4, 5})
	statuses(w, h.Counts{"delivered": 5})
}

func TestSendAfterIsRoutedOnlyWhenDue(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := setup(t, h.Webhook(""), h.Class{})
	w.Exec(`INSERT INTO app.Note (N, SubscriberId, SendAfter) VALUES (1, 'ada', $1), (2, 'ada', $2), (3, 'ada', 'infinity')`, one.Add(2*time.Hour), one.Add(time.Hour))
	runAt(w, 55*time.Minute)
	statuses(w, h.Counts{"pending": 3})
	equal(t, "the next attempt", h.Value[time.Time](w, `SELECT next_attempt_at FROM distributor.notifications WHERE notification_id = 1`).UTC(), one.Add(2*time.Hour))
	w.Exec(`INSERT INTO distributor.subscriber_devices VALUES ('ada', 'hook', 'Webhook', $1, 'Hook')`, r.URL)
	runAt(w, 65*time.Minute)
	equal(t, "sent", r.Ns(), []int{2})
	runAt(w, 125*time.Minute)
	equal(t, "sent", r.Ns(), []int{2, 1})
}

func TestSendAfterOnTheRealClock(t *testing.T) {
	t.Parallel()
	r := h.NewReceiver(t, nil)
	w := h.Setup(t, h.Webhook(r.URL), h.Class{})
	w.Start()
	due := time.Now().Add(time.Second)
	w.Exec(`INSERT INTO app.Note (SendAfter) VALUES ($1)`, due)
	if early := due.Sub(r.Await(1)[0].At); early > time.Millisecond {
		t.Errorf("sent %v early", early)
	}
}

func TestSuppressionIsCheckedAtEachAttempt(t *testing.T) {
	t.Parallel()
	relay := h.NewRelay(t, mailsink.Options{OnRecipient: func(address string) error {
		switch {
		case strings.HasPrefix(address, "u1@"):
			return mailsink.Refusal(550, "5.1.1 No such user")
		case strings.HasPrefix(address, "u2@"):
			return mailsink.Refusal(450, "4.2.0 Greylisted")
		}
		return nil
	}})
	w := setup(t, h.SMTP(relay.Address()), h.Class{Settings: quarterHalfHour})
	w.Exec(`INSERT INTO distributor.suppressions (channel, address) VALUES ('Mail', 'U3@Example.com'), ('Elsewhere', 'u4@example.com')`)
	publishMail(w, 4)
	w.RunUntilIdle()
	equal(t, "statuses", each[string](w, "status"), []string{"failed", "retrying", "suppressed", "delivered"})

	w.Exec(`UPDATE distributor.suppressions SET address = 'u2@example.com' WHERE address = 'U3@Example.com'`)
	publishMail(w, 3)
	runAt(w, 20*time.Minute)
	equal(t, "statuses", each[string](w, "status"), []string{"failed", "suppressed", "suppressed", "delivered", "suppressed", "suppressed", "delivered"})
}

func TestGoneSuppressesThatURL(t *testing.T) {
	t.Parallel()
	r, status := switchable(t, 410)
	w := h.Setup(t, h.Webhook(""), h.Class{})
	send := func(path string) {
		w.Exec(`INSERT INTO app.Note (DeviceAddress) VALUES ($1)`, r.URL+path)
		w.RunUntilIdle()
	}
	send("/gone")
	status.Store(200)
	send("/gone")
	send("/other")
	w.Exec(`DELETE FROM distributor.suppressions`)
	send("/gone")
	equal(t, "statuses", each[string](w, "status"), []string{"failed", "suppressed", "delivered", "delivered"})
	equal(t, "requests", r.Count(), 3)
}

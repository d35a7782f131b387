package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// field is a class's field, and its value in notification number seq.
type field struct {
	name, sqlType string
	value         func(seq int) any
}

// payload is a class's fields and its mail template. The receiver knows a
// webhook or a file's line by the field Seq, and a mail by its recipient.
type payload struct {
	fields   []field
	template string
}

// order is the payload that both we and River carry.
type order struct {
	Seq          int
	OrderId      int
	CustomerName string
	Total        float64
	Note         string `json:",omitempty"`
}

var customers = []string{"Ada Lovelace", "Grace Hopper", "Alan Turing", "Edsger Dijkstra", "Barbara Liskov"}

func orderNumber(seq int) order {
	return order{Seq: seq, OrderId: 1000 + seq%1_000_000, CustomerName: customers[seq%len(customers)], Total: float64(100+seq%50_000) / 100}
}

// order returns notification seq as River carries it, which is whole unless the rows are wide.
func (p payload) order(seq int) order {
	o := orderNumber(seq)
	if last := p.fields[len(p.fields)-1]; last.name == "Note" {
		o.Note, _ = last.value(seq).(string)
	}
	return o
}

var orders = payload{
	fields: []field{
		{"Seq", "bigint", func(seq int) any { return seq }},
		{"OrderId", "int", func(seq int) any { return orderNumber(seq).OrderId }},
		{"CustomerName", "nvarchar(100)", func(seq int) any { return orderNumber(seq).CustomerName }},
		{"Total", "money", func(seq int) any { return orderNumber(seq).Total }},
	},
	template: "Hello {{.CustomerName}},\n\nOrder {{.OrderId}} ({{.Total}}) is on its way.\n\n" + prose(english, 950, 0) + "\n",
}

var (
	english = strings.Fields("your parcel left our warehouse today and should arrive within three working days please keep this note for returns or questions about the delivery")
	world   = strings.Fields("ご注文 ありがとう 配送 Größe Übergabe livré reçu заказ доставлен παραγγελία 订单 已发货 شكرا 📦 ✓")

	longText  = orders.plus(textField("Note", english, 8_000))
	hugeText  = orders.plus(textField("Note", english, 100_000))
	nonASCII  = orders.plus(textField("Note", world, 1_000))
	wideRows  = orders.plus(manyFields(56)...)
	sameOrder = orders.frozen()
)

// prose returns about size bytes of words, in lines of mail length.
func prose(words []string, size int, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 1))
	var text strings.Builder
	for n := 1; text.Len() < size; n++ {
		text.WriteString(words[random.IntN(len(words))])
		if n%8 == 0 {
			text.WriteByte('\n')
		} else {
			text.WriteByte(' ')
		}
	}
	return strings.TrimSpace(text.String())
}

func textField(name string, words []string, size int) field {
	texts := make([]string, 8)
	for i := range texts {
		texts[i] = prose(words, size, uint64(i))
	}
	return field{name, "nvarchar(max)", func(seq int) any { return texts[seq%len(texts)] }}
}

func manyFields(count int) []field {
	kinds := []field{
		{"Count", "int", func(seq int) any { return seq % 9973 }},
		textField("Label", english, 20),
		{"Price", "decimal(12,2)", func(seq int) any { return float64(seq%99_991) / 100 }},
		{"Flag", "bit", func(seq int) any { return seq%3 == 0 }},
		{"At", "timestamptz", func(seq int) any { return time.Unix(1_800_000_000+int64(seq), 0).UTC() }},
	}
	fields := make([]field, count)
	for i := range fields {
		fields[i] = kinds[i%len(kinds)]
		fields[i].name += strconv.Itoa(i)
	}
	return fields
}

func (p payload) plus(fields ...field) payload {
	for _, f := range fields {
		p.template += f.name + ":\n{{." + f.name + "}}\n"
	}
	return payload{slices.Concat(p.fields, fields), p.template}
}

// frozen gives every notification the same values.
func (p payload) frozen() payload {
	p.fields = slices.Clone(p.fields)
	for i, f := range p.fields {
		p.fields[i].value = func(int) any { return f.value(0) }
	}
	return p
}

// appendJSON writes notification seq as an object.
func (p payload) appendJSON(dst []byte, seq int) []byte {
	dst = append(dst, '{')
	for _, f := range p.fields {
		dst = append(append(append(dst, '"'), f.name...), `":`...)
		switch value := f.value(seq).(type) {
		case int:
			dst = strconv.AppendInt(dst, int64(value), 10)
		case float64:
			dst = strconv.AppendFloat(dst, value, 'f', -1, 64)
		default:
			text, _ := json.Marshal(value) // Strings, booleans and times cannot fail.
			dst = append(dst, text...)
		}
		dst = append(dst, ',')
	}
	return append(dst[:len(dst)-1], '}')
}

// column is a built-in column of a class table, and its value in notification number seq.
type column struct {
	name  string
	value func(t *trial, seq int) any
}

func mailAddress(seq int) string { return "u" + strconv.Itoa(seq) + "@example.com" }

var (
	mailbox        = column{"DeviceAddress", func(_ *trial, seq int) any { return mailAddress(seq) }}
	idempotencyKey = column{"IdempotencyKey", func(*trial, int) any { return uuid.NewString() }}
	sendAfter      = column{"SendAfter", func(_ *trial, seq int) any { return time.Now().Add(time.Duration(seq%100) * time.Millisecond) }}
	partnerURL     = column{"DeviceAddress", func(t *trial, seq int) any {
		return fmt.Sprintf("http://%s/partners/%d", t.receiver.addresses[seq%t.origins], seq%10_000)
	}}
)

func subscriber(notificationsEach int) column {
	return column{"SubscriberId", func(_ *trial, seq int) any { return strconv.Itoa(seq / notificationsEach) }}
}

// Package jsontext writes JSON strings on the paths where encoding/json is too slow.
package jsontext

import (
	"math/bits"
	"unicode/utf8"
)

// skipPlain returns where the run of printable ASCII other than " and \ that
// starts at i ends. It reads eight bytes at a time, and may stop short in the last seven.
func skipPlain(s string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		w := s[i : i+8]
		x := uint64(w[0]) | uint64(w[1])<<8 | uint64(w[2])<<16 | uint64(w[3])<<24 |
			uint64(w[4])<<32 | uint64(w[5])<<40 | uint64(w[6])<<48 | uint64(w[7])<<56
		// A borrow can flag the wrong bytes, but only after a right one.
		if flags := (x | (x - ones*' ') | ((x ^ ones*'"') - ones) | ((x ^ ones*'\\') - ones)) & highs; flags != 0 {
			return i + bits.TrailingZeros64(flags)/8
		}
	}
	return i
}

var shortEscapes = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendString quotes s as encoding/json does, without its allocations.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); {
		if s[i] < utf8.RuneSelf {
			if i = skipPlain(s, i); i == len(s) {
				break
			}
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		invalid := r == utf8.RuneError && size == 1
		if r >= ' ' && r != '"' && r != '\\' && r != '\u2028' && r != '\u2029' && !invalid {
			i += size
			continue
		}
		dst = append(dst, s[start:i]...)
		if r < utf8.RuneSelf && shortEscapes[r] != 0 {
			dst = append(dst, '\\', shortEscapes[r])
		} else {
			dst = append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
		i += size
		start = i
	}
	return append(append(dst, s[start:]...), '"')
}

package spill

import (
	"encoding/binary"
	"slices"
)

// AppendValues adds values to a record, as their bytes.
func AppendValues[T Plain](record []byte, values []T) []byte {
	return append(record, bytesOf(values)...)
}

// TakeValues appends so many values from the front of a record, and gives the rest of it.
func TakeValues[T Plain](values []T, record []byte, count int) ([]T, []byte) {
	values = slices.Grow(values, count)[:len(values)+count]
	size := copy(bytesOf(values[len(values)-count:]), record)
	return values, record[size:]
}

// AppendBytes adds a field of any size to a record, with that size before it.
func AppendBytes[T string | []byte](record []byte, field T) []byte {
	record = binary.AppendUvarint(record, uint64(len(field)))
	return append(record, field...)
}

// TakeBytes gives such a field from the front of a record, in the record's memory, and the rest of the record.
func TakeBytes(record []byte) (field, rest []byte) {
	size, rest := TakeCount(record)
	return rest[:size], rest[size:]
}

// TakeCount gives the number that [binary.AppendUvarint] put at the front of a record, and the rest of the record.
func TakeCount(record []byte) (count int, rest []byte) {
	value, size := binary.Uvarint(record)
	return int(value), record[size:]
}

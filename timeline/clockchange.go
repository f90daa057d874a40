package timeline

import (
	"sync"
	"time"
	_ "time/tzdata" // so that the order of rows does not depend on the machine
)

// changingZones has a zone for each rule by which many people's clocks go back, or did.
var changingZones = sync.OnceValue(func() (zones []*time.Location) {
	for _, name := range []string{
		"America/New_York", "America/Mexico_City", "America/Havana", "America/Santiago", "America/Sao_Paulo", "America/Asuncion",
		"Atlantic/Azores", "Europe/London", "Europe/Paris", "Europe/Athens", "Europe/Moscow", "Africa/Cairo", "Africa/Casablanca",
		"Asia/Jerusalem", "Asia/Beirut", "Asia/Tehran", "Australia/Sydney", "Pacific/Auckland",
	} {
		zone, err := time.LoadLocation(name)
		if err == nil {
			zones = append(zones, zone)
		}
	}
	return zones
})

// isRepeatedHour reports whether some country's clocks showed this time twice.
func isRepeatedHour(t Time) bool {
	const lastEarly, firstLate = 3, 23
	hour := t.calendar().Hour()
	if t.form != local || hour > lastEarly && hour < firstLate {
		return false
	}
	for _, zone := range changingZones() {
		_, before := time.Unix(t.whole-secondsADay, 0).In(zone).Zone()
		_, after := time.Unix(t.whole+secondsADay, 0).In(zone).Zone()
		_, first := time.Unix(t.whole-int64(before), 0).In(zone).Zone()
		_, second := time.Unix(t.whole-int64(after), 0).In(zone).Zone()
		if before > after && first == before && second == after {
			return true
		}
	}
	return false
}

// foldOf tells which pass through a repeated hour a row is in, given the row before it in the file and the
// direction in which the rows have been going. The pass changes where they jump the other way.
func foldOf(last, now Time, direction int) int8 {
	const leastJump = 5 * 60 // less is a log that is a little out of order
	jump := float64(direction) * (float64(last.whole-now.whole) + last.fraction - now.fraction)
	if last.fold == 0 && jump < leastJump {
		return 0
	}
	if floorTo(last.whole, secondsAnHour) != floorTo(now.whole, secondsAnHour) {
		return 0
	}
	if last.fold != 0 {
		return last.fold
	}
	if isRepeatedHour(now) || isRepeatedHour(now.dayFirst()) {
		return int8(direction)
	}
	return 0
}

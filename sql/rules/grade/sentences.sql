-- Evidence in words. No rule reads them.
CREATE TEMP MACRO words(code) AS [pair[2] FOR pair IN getvariable('phrases') IF pair[1] = code][1];
CREATE TEMP MACRO hertz(hz) AS if(hz < 100, format('{:.1f} Hz', hz), format('{:,.0f} Hz', hz));

CREATE TEMP MACRO fault_words(name, component) AS (
    SELECT
        if(
            coalesce(component, '') IN ('', 'shaft'),
            faults.label,
            replace(faults.part_label, '{}', component)
        )
    FROM faults
    WHERE faults.fault = name
);

-- Evidence that is told in a unit of its own, and not as a rise.
CREATE TEMP MACRO own_unit_words(measure, line, part) AS CASE
    WHEN measure IN ('velocity', 'near_limit')
        THEN format(
            'its velocity is {:.1f} mm/s, in zone {},',
            power_of(line.level_db / 2), if(line.rise_db > 0, 'D', 'C')
        )
    WHEN measure = 'knocking'
        THEN format(
            'it knocks, with a kurtosis of {:.0f} where noise has 3,', kurtosis_of(line.level_db)
        )
    WHEN part = 'gear' AND measure = 'impacts'
        THEN format(
            'a tooth of the {} wheel jolts at {} (order {:.2f}), so it may be cracked or broken,',
            regexp_extract(line.band, '([a-z]+)_[a-z]+$', 1),
            hertz(line.series_hz), line.series_order
        )
END;

CREATE TEMP MACRO risen_words(measure, line, part) AS CASE
    WHEN measure = 'level' THEN 'the overall level is'
    WHEN measure IN ('spectrum', 'model', 'hum')
        THEN format('sound at {} is', hertz(line.centre_hz))
    -- Their faults share one series, so the line says more than the series does.
    WHEN part IN ('shaft', 'motor')
        THEN format(
            'the tone at {} (order {:.2f}) is',
            hertz(line.centre_hz), line.series_order * line.centre_hz / line.series_hz
        )
    ELSE format(
        '{} {} (order {:.2f}) are', if(measure = 'tones', 'the tones of', 'impacts at'),
        hertz(line.series_hz), line.series_order
    )
END;

CREATE TEMP MACRO evidence_words(measure, line, sensor, part) AS concat(
    coalesce(own_unit_words(measure, line, part), concat(
        risen_words(measure, line, part),
        format(' {:.0f} dB {} ', abs(line.rise_db), if(line.rise_db < 0, 'below', 'above')),
        words(line.basis)
    )),
    ' at sensor ', sensor, '.'
);

-- The rise that those words give, for the report's charts.
CREATE TEMP MACRO cited_rise(measure, line, part) AS
if(own_unit_words(measure, line, part) IS NULL, line.rise_db, NULL);

CREATE TEMP MACRO date_words(moment) AS strftime(timezone(getvariable('zone'), moment), '%Y-%m-%d');

CREATE TEMP MACRO severity_words(gauge, knocks, has_spread, grows_fast) AS concat(
    CASE gauge.measure
        WHEN 'velocity'
            THEN format('{:.1f} mm/s, in zone {}', power_of(gauge.rise_db / 2), gauge.zone)
        WHEN 'knocking' THEN format('A kurtosis of {:.0f}', gauge.kurtosis)
        ELSE format(words('rise_of_' || gauge.measure), gauge.rise_db)
    END,
    ' at sensor ',
    gauge.sensor,
    '.',
    if(knocks AND gauge.measure != 'knocking', words('knocks'), ''),
    if(has_spread, words('has_spread'), ''),
    if(grows_fast, words('grows_fast'), '')
);

-- Whether a machine's high-frequency floor was raised at some time in a stretch.
CREATE TEMP MACRO hissed(machine_name, first_at, last_at) AS EXISTS (
    FROM suspicions AS heard
    WHERE
        heard.machine = machine_name AND heard.observed_at BETWEEN first_at AND last_at
        AND heard.is_hiss AND heard.day_score >= evidence_score()
);

-- A line for a work order. `urgency` is a severity, or 'watch'.
CREATE TEMP MACRO action_words(name, urgency, is_confirmed, hisses) AS (
    SELECT
        format(
            words(if(is_confirmed, 'repair_', 'check_') || urgency),
            if(hisses AND faults.part = '', words('hiss_check'), faults.check),
            if(hisses AND faults.part = '', words('hiss_remedy'), faults.remedy)
        )
    FROM faults
    WHERE faults.fault = name
);

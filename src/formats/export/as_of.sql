-- Each table as of a time, such as tags_at(now()) or edges_at('2026-03-04'). A time with no zone is in the session's.
CREATE OR REPLACE MACRO holds_at(valid_from, valid_to, moment) AS
    coalesce(valid_from::TIMESTAMPTZ, '-infinity') <= moment::TIMESTAMPTZ
    AND moment::TIMESTAMPTZ < coalesce(valid_to::TIMESTAMPTZ, 'infinity');
CREATE OR REPLACE MACRO edges_at(moment) AS TABLE
    SELECT DISTINCT source_id, target_id, label FROM edges WHERE known_to IS NULL AND holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO descriptions_at(moment) AS TABLE FROM descriptions WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO columns_at(moment) AS TABLE FROM "columns" WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO tags_at(moment) AS TABLE FROM tags WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO owners_at(moment) AS TABLE FROM owners WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO tests_at(moment) AS TABLE FROM tests WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO properties_at(moment) AS TABLE FROM properties WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO activity_at(moment) AS TABLE
    WITH so_far AS (
        SELECT node_id, access, evidence, least(ended, moment::TIMESTAMPTZ) AS latest
        FROM uses JOIN (SELECT node_id, last_written FROM activity) USING (node_id)
        WHERE started <= moment::TIMESTAMPTZ
          AND NOT (access = 'write' AND evidence = 'compacted' AND last_written <= moment::TIMESTAMPTZ)
    ), each_access AS (
        SELECT node_id, access, max(latest) AS latest, arg_max(evidence, latest) AS evidence FROM so_far GROUP BY ALL
    )
    SELECT node_id,
           max(latest) FILTER (access = 'read') AS last_read,
           max(latest) FILTER (access = 'write') AS last_written,
           if(bool_or(each_access.evidence = 'compacted'), 'compacted', 'run') AS evidence
    FROM activity LEFT JOIN each_access USING (node_id)
    GROUP BY node_id;

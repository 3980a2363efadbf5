-- Each table as of a time, such as tags_at(now()) or edges_at('2026-03-04'). A time with no zone is in the session's.
CREATE OR REPLACE MACRO holds_at(valid_from, valid_to, moment) AS
    coalesce(valid_from <= moment::TIMESTAMPTZ, true) AND coalesce(moment::TIMESTAMPTZ < valid_to, true);
CREATE OR REPLACE MACRO edges_at(moment) AS TABLE
    SELECT DISTINCT source_id, target_id, label FROM edges WHERE known_to IS NULL AND holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO descriptions_at(moment) AS TABLE FROM descriptions WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO columns_at(moment) AS TABLE FROM "columns" WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO tags_at(moment) AS TABLE FROM tags WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO owners_at(moment) AS TABLE FROM owners WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO tests_at(moment) AS TABLE FROM tests WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO properties_at(moment) AS TABLE FROM properties WHERE holds_at(valid_from, valid_to, moment);
CREATE OR REPLACE MACRO activity_at(moment) AS TABLE
    SELECT node_id,
           max(least(ended, moment::TIMESTAMPTZ)) FILTER (access = 'read' AND started <= moment::TIMESTAMPTZ) AS last_read,
           max(least(ended, moment::TIMESTAMPTZ)) FILTER (access = 'write' AND started <= moment::TIMESTAMPTZ) AS last_written
    FROM activity LEFT JOIN uses USING (node_id)
    GROUP BY node_id;

CREATE TABLE numbers AS
  WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 1000000)
  SELECT n, n * 7919 % 10007 AS bucket, printf('%x', n * 2654435761) AS label FROM counter;
CREATE INDEX by_label ON numbers(label);
SELECT count(*) FROM (SELECT bucket, max(label) FROM numbers GROUP BY bucket);
SELECT count(*) FROM numbers AS a JOIN numbers AS b ON a.label = b.label WHERE a.label LIKE '%a%';

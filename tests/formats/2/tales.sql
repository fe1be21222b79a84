BEGIN TRANSACTION;
CREATE TABLE about (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "about" VALUES('kind','annotate');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
CREATE TABLE events (
	position INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	"query" INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	item TEXT, 
	source TEXT, 
	cost DOUBLE NOT NULL, 
	inputs JSON, 
	answer JSON, 
	forecast JSON, 
	fingerprint TEXT, seconds DOUBLE, 
	PRIMARY KEY (position)
);
INSERT INTO "events" VALUES(1,'asked',1,1.79828103364774346348e+09,'1','student',5.21949999999999914024e-01,'{"words": ["gubeon", "po", "se", "neli", "biloes", "ge", "nisu", "tileon", "nimian", "na"], "tags": ["_", "_", "_", "_", "_", "_", "_", "_", "_", "_"], "layer": "upos"}',NULL,'{"value": 64.92203783977392, "corrections": 10.0, "pace": [3.795, 5.387, 12.57]}',NULL,NULL);
INSERT INTO "events" VALUES(2,'told',1,1.79828103367818689347e+09,NULL,NULL,0.15,NULL,'["NOUN", "CCONJ", "DET", "NOUN", "NOUN", "CCONJ", "VERB", "NOUN", "VERB", "PRON"]',NULL,NULL,30.0);
INSERT INTO "events" VALUES(3,'asked',2,1.79828103367983889579e+09,'6','student',1.25039586962190585328e-01,'{"words": ["ne", "saru", "tusial", "ledea", "luba", "da", "ne", "tusiim"], "tags": ["NOUN", "NOUN", "NOUN", "NOUN", "NOUN", "NOUN", "NOUN", "PRON"], "layer": "upos"}',NULL,'{"value": 8.763649310193406, "corrections": 5.546081066131592, "pace": [1.308173661440499, 1.772018302409073, 4.714770945084518]}',NULL,NULL);
INSERT INTO "events" VALUES(4,'told',2,1.79828103381054806714e+09,NULL,NULL,0.15,NULL,'["PRON", "VERB", "ADV", "ADJ", "NOUN", "ADP", "PRON", "ADV"]',NULL,NULL,30.0);
INSERT INTO "events" VALUES(5,'asked',3,1.7982810338125941753e+09,'8','student',1.8898764232136636143e-01,'{"words": ["ga", "rinaim", "ni", "ba", "luba", "po", "ba", "nuboic", "netaa", "po", "gu", "tusiim", "ro"], "tags": ["NOUN", "NOUN", "VERB", "NOUN", "NOUN", "CCONJ", "NOUN", "NOUN", "NOUN", "CCONJ", "VERB", "ADV", "PRON"], "layer": "upos"}',NULL,'{"value": 11.971391602919837, "corrections": 8.2952880859375, "pace": [1.3590176672720211, 1.836766470611608, 4.893791769423058]}',NULL,NULL);
INSERT INTO "events" VALUES(6,'told',3,1.79828103387493109708e+09,NULL,NULL,0.15,NULL,'["PRON", "ADV", "ADP", "DET", "NOUN", "CCONJ", "DET", "ADJ", "NOUN", "CCONJ", "PRON", "ADV", "ADP"]',NULL,NULL,30.0);
INSERT INTO "events" VALUES(7,'asked',4,1.7982810338763353824e+09,'7','student',2.10243437723553167062e-01,'{"words": ["mimua", "ge", "de", "diboa", "rato", "gigies", "si", "natua", "nimian", "piroim", "ro", "se", "ganu", "po", "padaet", "kire", "pure"], "tags": ["NOUN", "CCONJ", "VERB", "NOUN", "NOUN", "NOUN", "NOUN", "NOUN", "VERB", "ADV", "ADP", "DET", "NOUN", "CCONJ", "DET", "NOUN", "PRON"], "layer": "upos"}',NULL,'{"value": 10.687296490523764, "corrections": 9.527227401733398, "pace": [1.2298147305388907, 1.736321357217907, 4.5995087128481185]}',NULL,NULL);
CREATE TABLE tokens (
	digest TEXT NOT NULL, 
	source TEXT, 
	PRIMARY KEY (digest)
);
COMMIT;

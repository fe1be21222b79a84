BEGIN TRANSACTION;
CREATE TABLE about (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "about" VALUES('kind','optimize');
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
INSERT INTO "events" VALUES(1,'asked',1,1.79828103333170723912e+09,NULL,'bench',5.0,'{"heat": 96.0, "solvent": "ethanol"}',NULL,'{"value": 70.2471402438958, "mean": {"y": 51.21564809520035}, "sd": {"y": 40.66184127439226}}',NULL,NULL);
INSERT INTO "events" VALUES(2,'told',1,1.7982810334101448059e+09,NULL,NULL,5.0,NULL,67.7188940480373,NULL,NULL,30.0);
INSERT INTO "events" VALUES(3,'asked',2,1.79828103341156125068e+09,NULL,'bench',5.0,'{"heat": 20.0, "solvent": "water"}',NULL,'{"value": 89.30164402459896, "mean": {"y": 57.604561892608245}, "sd": {"y": 34.46690963890144}}',NULL,NULL);
INSERT INTO "events" VALUES(4,'told',2,1.7982810334695892334e+09,NULL,NULL,5.0,NULL,9.15781944436708905676e-01,NULL,NULL,30.0);
INSERT INTO "events" VALUES(5,'asked',3,1.79828103347095704083e+09,NULL,'bench',5.0,'{"heat": 39.5, "solvent": "ethanol"}',NULL,'{"value": 42.75262830679354, "mean": {"y": 38.44192632531904}, "sd": {"y": 30.111061755772667}}',NULL,NULL);
INSERT INTO "events" VALUES(6,'told',3,1.79828103353643321991e+09,NULL,NULL,5.0,NULL,1.45459073218805290395e+01,NULL,NULL,30.0);
INSERT INTO "events" VALUES(7,'asked',4,1.79828103353777456283e+09,NULL,'bench',5.0,'{"heat": 120.0, "solvent": "water"}',NULL,'{"value": 50.36892454235331, "mean": {"y": 41.02916253409004}, "sd": {"y": 33.795657299988704}}',NULL,NULL);
CREATE TABLE tokens (
	digest TEXT NOT NULL, 
	source TEXT, 
	PRIMARY KEY (digest)
);
COMMIT;

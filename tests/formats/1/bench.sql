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
INSERT INTO "alembic_version" VALUES('1');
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
	fingerprint TEXT, 
	PRIMARY KEY (position)
);
INSERT INTO "events" VALUES(1,'added',1,1.79825939167263364791e+09,NULL,NULL,0.0,'{"heat": 30.0, "solvent": "water"}','{"yield": 5.0, "purity": 0.5}',NULL,'57d3b205a388aaf4');
INSERT INTO "events" VALUES(2,'added',2,1.79825939167263364791e+09,NULL,NULL,0.0,'{"heat": 80.5, "solvent": "ethanol"}','{"yield": 5.0, "purity": 0.5}',NULL,'01df11bd4411d129');
INSERT INTO "events" VALUES(3,'asked',3,1.79825939196803331375e+09,NULL,'bench',5.0,'{"heat": 120.0, "solvent": "water"}',NULL,'{"value": 4.426214515759761, "mean": {"yield": 9.457797423594458, "purity": 0.4965786451645996}, "sd": {"yield": 12.722491365490834, "purity": 0.20010311083083618}}',NULL);
INSERT INTO "events" VALUES(4,'asked',4,1.79825939196803331375e+09,NULL,'bench',5.0,'{"heat": 116.5, "solvent": "water"}',NULL,'{"value": 3.0816476811713622, "mean": {"yield": 9.328960158549744, "purity": 0.49664989919254465}, "sd": {"yield": 12.58245798472118, "purity": 0.19877336833787346}}',NULL);
INSERT INTO "events" VALUES(5,'asked',5,1.79825939196803331375e+09,NULL,'bench',5.0,'{"heat": 113.0, "solvent": "water"}',NULL,'{"value": 2.5381264504258443, "mean": {"yield": 9.200675852877325, "purity": 0.49671915123613286}, "sd": {"yield": 12.446551080170357, "purity": 0.19737844785004233}}',NULL);
INSERT INTO "events" VALUES(6,'asked',6,1.79825939196803331375e+09,NULL,'bench',5.0,'{"heat": 20.0, "solvent": "ethanol"}',NULL,'{"value": 1.4518575415621697, "mean": {"yield": 8.367849377073393, "purity": 0.49706712848768697}, "sd": {"yield": 11.557196931555627, "purity": 0.186457808709264}}',NULL);
INSERT INTO "events" VALUES(7,'asked',7,1.79825939196803331375e+09,NULL,'bench',5.0,'{"heat": 45.0, "solvent": "ethanol"}',NULL,'{"value": 0.8652932907690984, "mean": {"yield": 7.666385131250238, "purity": 0.49686678374106}, "sd": {"yield": 11.02016001703421, "purity": 0.17017066044229376}}',NULL);
INSERT INTO "events" VALUES(8,'told',3,1.79825939332736325264e+09,NULL,NULL,12.0,'{"heat": 77.3}','{"yield": 61.0, "purity": 0.9}',NULL,NULL);
INSERT INTO "events" VALUES(9,'failed',4,1.79825939334563469885e+09,NULL,NULL,5.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(10,'cancelled',5,1.7982593933506290912e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(11,'told',6,1.79825939335465359689e+09,NULL,NULL,5.0,NULL,'{"yield": 1.0, "purity": 1.0}',NULL,NULL);
INSERT INTO "events" VALUES(12,'undone',6,1.79825939338838195801e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
COMMIT;

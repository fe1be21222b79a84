BEGIN TRANSACTION;
CREATE TABLE about (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "about" VALUES('kind','label');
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
INSERT INTO "events" VALUES(1,'asked',1,1.79823183712066602705e+09,'015','analyst',12.0,'{"loan": "015", "income": 37.54, "debt": 19.94, "region": "east"}',NULL,'{"value": 288.9347573121389, "probabilities": {"good": 0.5, "bad": 0.5}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(2,'expired',1,1.79823184025703930854e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(3,'asked',2,1.79823184025703930854e+09,'028','analyst',12.0,'{"loan": "028", "income": 40.78, "debt": 19.56, "region": "east"}',NULL,'{"value": 288.94195954004925, "probabilities": {"good": 0.5, "bad": 0.5}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(4,'told',2,1.79823184026984667777e+09,NULL,NULL,12.0,NULL,'"bad"',NULL,NULL);
INSERT INTO "events" VALUES(5,'asked',3,1.79823184030528545381e+09,'020','analyst',12.0,'{"loan": "020", "income": 60.43, "debt": 24.91, "region": "south"}',NULL,'{"value": 312.1708209315936, "probabilities": {"good": 0.5884643655305541, "bad": 0.4115356344694458}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(6,'told',3,1.7982318415765461922e+09,NULL,NULL,12.0,NULL,'"bad"',NULL,NULL);
INSERT INTO "events" VALUES(7,'asked',4,1.79823184157808279998e+09,'025','analyst',12.0,'{"loan": "025", "income": 59.03, "debt": 21.28, "region": "east"}',NULL,'{"value": 0.0, "probabilities": {"good": 0.3067704818354751, "bad": 0.6932295181645248}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(8,'told',4,1.79823184158978462221e+09,NULL,NULL,12.0,NULL,'"bad"',NULL,NULL);
INSERT INTO "events" VALUES(9,'asked',5,1.79823184159664154055e+09,'029','analyst',12.0,'{"loan": "029", "income": 45.42, "debt": 16.79, "region": "north"}',NULL,'{"value": 154.14558971921605, "probabilities": {"good": 0.41281436360641655, "bad": 0.5871856363935835}}','770e607624d68926');
INSERT INTO "events" VALUES(10,'told',5,1.79823184160827326772e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(11,'asked',6,1.7982318416122574806e+09,'021','analyst',12.0,'{"loan": "021", "income": 48.71, "debt": 21.36, "region": "north"}',NULL,'{"value": 4513.346652189891, "probabilities": {"good": 0.6376132601854257, "bad": 0.3623867398145742}}','770e607624d68926');
INSERT INTO "events" VALUES(12,'told',6,1.7982318416365442276e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(13,'undone',3,1.798231841640049696e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(14,'asked',7,1.79823184164111685755e+09,'019','analyst',12.0,'{"loan": "019", "income": 54.12, "debt": 10.54, "region": "north"}',NULL,'{"value": 4327.115913232168, "probabilities": {"good": 0.7451499854864314, "bad": 0.2548500145135686}}','770e607624d68926');
INSERT INTO "events" VALUES(15,'cancelled',7,1.79823184166026067733e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(16,'asked',8,1.79823184166294813149e+09,'019','analyst',12.0,'{"loan": "019", "income": 54.12, "debt": 10.54, "region": "north"}',NULL,'{"value": 4327.115913232168, "probabilities": {"good": 0.7451499854864314, "bad": 0.2548500145135686}}','770e607624d68926');
INSERT INTO "events" VALUES(17,'failed',8,1.79823184166778111459e+09,NULL,NULL,12.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(18,'asked',9,1.79823184167032313349e+09,'010','analyst',12.0,'{"loan": "010", "income": 37.35, "debt": 15.88, "region": "east"}',NULL,'{"value": 80.79602848738432, "probabilities": {"good": 0.223857715207806, "bad": 0.7761422847921939}}','770e607624d68926');
INSERT INTO "events" VALUES(19,'asked',10,1.79823184167032313349e+09,'005','analyst',12.0,'{"loan": "005", "income": 44.64, "debt": 19.46, "region": "south"}',NULL,'{"value": 963.2007723363737, "probabilities": {"good": 0.5358923745860376, "bad": 0.46410762541396244}}','770e607624d68926');
INSERT INTO "events" VALUES(20,'audited',9,1.79823184167032313349e+09,NULL,NULL,0.0,NULL,NULL,'{"probabilities": {"good": 0.223857715207806, "bad": 0.7761422847921939}, "answers": 4, "with": 9}',NULL);
INSERT INTO "events" VALUES(21,'audited',10,1.79823184167032313349e+09,NULL,NULL,0.0,NULL,NULL,'{"probabilities": {"good": 0.5358923745860376, "bad": 0.46410762541396244}, "answers": 4, "with": 10}',NULL);
INSERT INTO "events" VALUES(22,'told',9,1.7982318419293110371e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(23,'told',10,1.79823184193066811561e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(24,'added',11,1.79823184195085644717e+09,'001',NULL,12.0,'{"loan": "001", "income": 51.26, "debt": 23.15, "region": "south"}','"bad"',NULL,'2f05d4b689d270ca');
INSERT INTO "events" VALUES(25,'added',12,1.7982318419630067348e+09,NULL,NULL,0.0,'{"income": 50.01, "debt": 21.19, "region": "south"}','"good"',NULL,'7b12bd7f0e8f1e1f');
INSERT INTO "events" VALUES(26,'asked',13,1.79823184197049665451e+09,'008','analyst',12.0,'{"loan": "008", "income": 59.47, "debt": 21.03, "region": "north"}',NULL,'{"value": 2640.3559371829033, "probabilities": {"good": 0.6143417540260658, "bad": 0.38565824597393417}}','770e607624d68926');
COMMIT;
